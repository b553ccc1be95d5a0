#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "client/sim/robot.h"
#include "client/sim/worlds.h"
#include "core/localizer/localizer.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

using MapPointer = std::shared_ptr<const PreparedMap>;

// As a mapping run leaves it: 5 cm cells, not lined up with the walls.
inline MapPointer MapOf(const sim::World& world) {
  return PreparedMap::Create(sim::GridMapOf(world, 0.05, /*grid_yaw_rad=*/0.07)).value();
}

inline double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(share * (values.size() - 1));
}

inline double Median(std::vector<double> values) { return Quantile(std::move(values), 0.5); }

// A simulated robot and its localizer, at 10 Hz.
class Trial {
 public:
  static constexpr double kPeriodS = 0.1;

  struct Setup {
    sim::RobotConfig robot;
    // Absent: the true start.
    std::optional<Prior> prior;
    v1::Options options;
    // Changes each observation on its way to the localizer.
    std::function<void(Observation&)> tamper;
  };

  Trial(const sim::World& world, MapPointer map, const Pose& start, uint64_t seed, Setup setup = {})
      : robot(world, setup.robot, start, seed),
        localizer(Localizer::Create(std::move(map), setup.options, seed,
                                    setup.prior.value_or(GaussianPose{start, {}}))
                      .value()),
        tamper(std::move(setup.tamper)) {
    Observe();
  }

  void Observe() {
    Observation observation = robot.Observe();
    if (tamper) tamper(observation);
    ASSERT_EQ(localizer.Update(observation), absl::OkStatus());
  }

  void Step() {
    robot.FollowTour(kPeriodS);
    Observe();
  }

  // Each calls `each` after every update.
  void Tour(double distance_m, const std::function<void()>& each = [] {}) {
    for (const double goal_m = robot.driven_m() + distance_m;
         robot.driven_m() < goal_m && !testing::Test::HasFatalFailure();) {
      Step();
      each();
    }
  }
  void Hold(const Twist& velocity, double duration_s, const std::function<void()>& each = [] {}) {
    for (int i = 0; i < duration_s / kPeriodS - 0.5 && !testing::Test::HasFatalFailure(); ++i) {
      robot.Drive(velocity, kPeriodS);
      Observe();
      each();
    }
  }

  // The distance driven until `done`, or `limit_m`.
  double TourUntil(const std::function<bool()>& done, double limit_m) {
    const double start_m = robot.driven_m();
    while (!done() && robot.driven_m() - start_m < limit_m) Step();
    return robot.driven_m() - start_m;
  }

  // The largest error over the distance.
  double WorstErrorM(double distance_m) {
    double worst_m = 0;
    Tour(distance_m, [&] { worst_m = std::max(worst_m, error_m()); });
    return worst_m;
  }

  const Estimate& estimate() const { return localizer.estimate(); }
  State state() const { return estimate().state; }
  Pose pose() const { return estimate().map_from_base.value_or(Pose{1e6, 1e6, 0}); }
  double error_m() const { return Distance(pose(), robot.pose()); }
  bool right() const { return Within(pose(), robot.pose(), 0.2, 0.1); }
  bool tracked() const { return state() == State::kTracking && right(); }
  // Whether the state's promise is broken.
  bool misleads() const { return state() == State::kTracking && error_m() > 0.5; }
  bool Has(Finding::Kind kind) const {
    return std::ranges::count(estimate().findings, kind, &Finding::kind) > 0;
  }

  bool TruthInEllipse() const {
    constexpr double kChiSquare95 = 5.991;
    const Covariance& c = estimate().covariance;
    const double dx = pose().x_m - robot.pose().x_m;
    const double dy = pose().y_m - robot.pose().y_m;
    return c.yy * dx * dx - 2 * c.xy * dx * dy + c.xx * dy * dy <=
           kChiSquare95 * (c.xx * c.yy - c.xy * c.xy);
  }

  sim::Robot robot;
  Localizer localizer;
  std::function<void(Observation&)> tamper;
};

}  // namespace fleetloc
