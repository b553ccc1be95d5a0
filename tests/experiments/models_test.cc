// Each model and each step of the filter, chosen by options and observed through the RPCs.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <set>

#include "client/scenarios/messages.h"
#include "client/sdk/session.h"
#include "client/sim/robot.h"
#include "client/sim/worlds.h"
#include "proto/convert.h"
#include "tests/experiments/embedded.h"

namespace fleetloc::sim {
namespace {

using test::Must;

// Every reading is used by the plain filter.
constexpr char kPlain[] =
    "refinement.enabled=false recovery.method=off motion.noise=gaussian "
    "motion.update_min_distance_m=0 particles.min_count=2000 particles.max_count=2000 ";

// A corridor without end walls in sight, two tags and a door.
World MarkedCorridor() {
  return {.building = FloorPlan{Rectangle({-50, -1}, {50, 1}), {Rectangle({20, -1}, {22, 1})}},
          .landmarks = {{1, {3, 0.9}}, {2, {-3, 0.9}}},
          .zones = {{"door", Rectangle({0, -1}, {1, 1})}}};
}

class ModelTest : public EmbeddedServerTest {
 protected:
  void Start(const MapLayers& map, const std::string& settings, const Region& prior) {
    v1::ResetRequest reset;
    reset.set_session("robot");
    reset.set_map(Must(client.LoadMap(std::to_string(++map_count_), ToMap(map))).name());
    *reset.mutable_options() = With({}, kPlain + settings);
    *reset.mutable_region() = ToProto(prior);
    session_ = Must(client::Session::Start(client, reset));
  }
  // Facing along x, anywhere from `min` to `max`.
  void Start(const std::string& settings, const Point& min = {}, const Point& max = {}) {
    Start(ExactMapOf(MarkedCorridor()), settings, {min, max, 0, 0});
  }

  absl::StatusOr<v1::UpdateResponse> Send(const Observation& observation) {
    v1::UpdateRequest request = ToUpdateRequest(observation);
    request.set_include_stages(true);
    return session_->Update(request);
  }
  v1::UpdateResponse ReadDoor(bool detected, Observation observation = {}) {
    observation.zone_detections = {{"door", detected}};
    return Must(Send(observation));
  }
  // The particles after odometry has reported `moved`.
  v1::Particles MovedBy(const std::string& settings, const Pose& moved) {
    Start(settings);
    ReadDoor(false, {.odom_from_base = Pose{}});
    return ReadDoor(false, {.stamp_s = 1, .odom_from_base = moved}).stages().predicted();
  }

 private:
  int map_count_ = 0;
  std::optional<client::Session> session_;
};

double SigmaOf(const google::protobuf::RepeatedField<float>& values) {
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    squares += value * value;
  }
  return std::sqrt(std::max(0.0, squares / values.size() - std::pow(sum / values.size(), 2)));
}

double WidthOf(const google::protobuf::RepeatedField<float>& values) {
  return std::ranges::max(values) - std::ranges::min(values);
}

size_t DistinctXs(const v1::Particles& particles) {
  return std::set(particles.x_m().begin(), particles.x_m().end()).size();
}

TEST_F(ModelTest, OnlyTheOmnidirectionalModelSlidesSideways) {
  const std::string noise =
      "motion.rotation_from_translation=0 motion.translation_from_translation=0.01 "
      "motion.sideways_from_translation=0.04 ";
  const v1::Particles differential = MovedBy(noise, {1, 0, 0});
  EXPECT_NEAR(SigmaOf(differential.x_m()), 0.1, 0.01);
  EXPECT_NEAR(SigmaOf(differential.y_m()), 0, 1e-5);
  EXPECT_NEAR(SigmaOf(MovedBy(noise + "motion.model=omnidirectional", {1, 0, 0}).y_m()), 0.2, 0.02);
}

TEST_F(ModelTest, ACommandsNoiseIsGaussianOrBounded) {
  const auto commanded = [&](const std::string& noise) {
    Start("motion.speed_sigma_m_s=0.1 motion.noise=" + noise);
    return ReadDoor(false, {.command = VelocityCommand{{.forward_m_s = 1}, 2}})
        .stages()
        .predicted()
        .x_m();
  };
  EXPECT_NEAR(SigmaOf(commanded("gaussian")), 0.2, 0.01);
  EXPECT_NEAR(SigmaOf(commanded("uniform")), 0.2, 0.01);
  EXPECT_GT(WidthOf(commanded("gaussian")), 1.1);
  EXPECT_NEAR(WidthOf(commanded("uniform")), 0.4 * std::numbers::sqrt3, 0.005);
}

TEST_F(ModelTest, TheStagesAndDiagnosticsTellOfOneUpdate) {
  // A quarter of the prior is in the door.
  Start("", {0, 0}, {4, 0});
  const v1::UpdateResponse response = ReadDoor(true);
  const v1::Stages& stages = response.stages();
  EXPECT_EQ(WidthOf(stages.predicted().weights()), 0);
  EXPECT_NEAR(
      std::ranges::max(stages.weighted().weights()) / std::ranges::min(stages.weighted().weights()),
      9, 1e-3);
  EXPECT_EQ(WidthOf(stages.resampled().weights()), 0);
  const v1::Diagnostics& diagnostics = response.estimate().diagnostics();
  EXPECT_TRUE(diagnostics.resampled());
  EXPECT_NEAR(std::exp(diagnostics.log_evidence()), 0.3, 0.02);
  EXPECT_NEAR(diagnostics.effective_sample_size(), 2000 * 3.0 / 7, 40);
  EXPECT_NEAR(diagnostics.distinct_particles(), DistinctXs(stages.resampled()), 2);

  v1::GetBeliefRequest request;
  request.set_session("robot");
  request.set_histogram_bin_m(2);
  *request.add_regions() = ToProto(Region{{0, -1}, {1, 1}});
  const v1::Belief belief = Must(client.GetBelief(request));
  EXPECT_NEAR(belief.region_probabilities(0), 0.75, 0.03);
  EXPECT_NEAR(belief.histogram().bins(1).weight(), 1.0 / 6, 0.03);
  EXPECT_NEAR(belief.mean().x_m(), 1, 0.07);
  EXPECT_NEAR(belief.spread_m(), std::sqrt(0.75 / 3 + 0.25 * 7 - 1), 0.07);
}

TEST_F(ModelTest, ResamplingFollowsItsMethodAndGate) {
  // Far from the door, every particle is as good as any other.
  const auto distinct_after = [&](const std::string& settings) {
    Start(settings, {5, 0}, {15, 0});
    return ReadDoor(false).estimate().diagnostics().distinct_particles();
  };
  EXPECT_EQ(distinct_after("resampling.interval=1"), 2000);
  EXPECT_NEAR(distinct_after("resampling.interval=1 resampling.method=multinomial"), 1264, 50);

  const auto pattern = [&](const std::string& settings) {
    Start(settings, {0, 0}, {4, 0});
    std::string resampled;
    for (int i = 0; i < 4; ++i)
      resampled += ReadDoor(true).estimate().diagnostics().resampled() ? 'R' : '-';
    return resampled;
  };
  EXPECT_EQ(pattern(""), "R---");
  EXPECT_EQ(pattern("resampling.interval=2"), "-R-R");
  EXPECT_EQ(pattern("resampling.method=never"), "----");
}

TEST_F(ModelTest, RougheningSpreadsTheCopies) {
  Start("resampling.interval=1 resampling.roughening_m=0.1 resampling.roughening_rad=0.05", {5, 0},
        {5, 0});
  const v1::Particles particles = ReadDoor(false).stages().resampled();
  EXPECT_NEAR(SigmaOf(particles.x_m()), 0.1, 0.01);
  EXPECT_NEAR(SigmaOf(particles.y_m()), 0.1, 0.01);
  EXPECT_NEAR(SigmaOf(particles.yaw_rad()), 0.05, 0.005);
}

TEST_F(ModelTest, KldSamplingSizesTheSetByTheBinsThatItFills) {
  // Twelve bins.
  Start("resampling.interval=1 particles.min_count=10", {5.01, 0.1}, {10.99, 0.1});
  EXPECT_THAT(ReadDoor(false).stages().resampled().weights_size(),
              testing::AllOf(testing::Ge(248), testing::Le(300)));
}

TEST_F(ModelTest, InjectionIsOffFixedOrFollowsTheFit) {
  // The likelihood falls from 0.9 to 0.1.
  const auto rates = [&](const std::string& settings) {
    Start(settings, {5, 0}, {15, 0});
    const float before = ReadDoor(false).estimate().diagnostics().injection_rate();
    return std::vector{before, ReadDoor(true).estimate().diagnostics().injection_rate()};
  };
  using testing::FloatNear;
  EXPECT_THAT(rates(""), testing::Each(0));
  EXPECT_THAT(rates("recovery.method=fixed recovery.fraction=0.03"),
              testing::Each(FloatNear(0.03, 1e-6)));
  EXPECT_THAT(rates("recovery.method=augmented"),
              testing::ElementsAre(0, FloatNear(1 - 0.74 / 0.884, 1e-4)));
}

TEST_F(ModelTest, ParticlesInsideAWallCanBeGivenNoWeight) {
  const std::vector<float> ranges_m = {1};
  const Scan scan{
      .angle_min_rad = 1.57, .angle_increment_rad = 1, .range_max_m = 6, .ranges_m = ranges_m};
  const auto weight_inside = [&](const std::string& settings) {
    Start(settings, {15, 0}, {19, 0});
    const VelocityCommand into_the_block{{.forward_m_s = 1}, 3};
    const v1::Particles particles =
        Must(Send({.command = into_the_block, .scans = {scan}})).stages().weighted();
    double weight = 0;
    for (int i = 0; i < particles.weights_size(); ++i) {
      const double x_m = particles.origin().x_m() + particles.x_m(i);
      if (x_m > 20.001 && x_m < 21.999) weight += particles.weights(i);
    }
    return weight;
  };
  EXPECT_GT(weight_inside(""), 0.2);
  EXPECT_EQ(weight_inside("scan.exclude_walls=true"), 0);
}

TEST_F(ModelTest, BeamSkippingLeavesOutABeamThatEndsOnAPerson) {
  const auto evidence = [&](const std::string& settings, float ahead_m) {
    const std::vector<float> ranges_m = {1, ahead_m, 1};
    Start("scan.exponent=1 " + settings);
    const Scan scan{.angle_min_rad = -1.57,
                    .angle_increment_rad = 1.57,
                    .range_max_m = 6,
                    .ranges_m = ranges_m};
    return Must(Send({.scans = {scan}})).estimate().diagnostics().log_evidence();
  };
  const double without_beam = evidence("", INFINITY);
  EXPECT_LT(evidence("", 2), without_beam - 3);
  EXPECT_NEAR(evidence("scan.skip_beams=true", 2), without_beam, 1e-4);
}

TEST_F(ModelTest, BothScanModelsTrackOnBothKindsOfWalls) {
  const World world = Office();
  for (const MapLayers& map : {GridMapOf(world), ExactMapOf(world)}) {
    for (const std::string model : {"likelihood_field", "beam"}) {
      Robot robot(world, {}, PoseOnTour(world, 0), 1);
      Start(map, "particles.min_count=200 particles.max_count=200 scan.model=" + model,
            {{0.9, 6.7}, {1.5, 7.3}, 0, 0.1});
      v1::Estimate estimate;
      for (; robot.driven_m() < 10; robot.FollowTour(0.3))
        estimate = Must(Send(robot.Observe())).estimate();
      estimate = Must(Send(robot.Observe())).estimate();
      ASSERT_GT(Distance(PoseOnTour(world, 0) * robot.odometry(), robot.pose()), 0.3);
      EXPECT_LT(Distance(FromProto(estimate.pose()), robot.pose()), 0.1) << model;
    }
  }
}

TEST_F(ModelTest, ThreeKindsOfSensorEachSupplyWhatTheOthersLack) {
  // The scan gives y. A range of 2.5 m to an unnamed tag leaves four places along x, and the door
  // is at one of them.
  const Pose truth{3 - std::sqrt(2.5 * 2.5 - 0.5 * 0.5), 0.4, 0};
  const std::vector<float> ranges_m = {1.4, 0.6};
  Start(
      "particles.min_count=50000 particles.max_count=50000 scan.exponent=1 "
      "zones.false_alarm_rate=0.001",
      {-8, -1}, {8, 1});
  const v1::Estimate estimate = Must(Send({.scans = {{.angle_min_rad = -1.57,
                                                      .angle_increment_rad = 3.14,
                                                      .range_max_m = 6,
                                                      .ranges_m = ranges_m}},
                                           .sightings = {{.range_m = 2.5}},
                                           .zone_detections = {{"door", true}}}))
                                    .estimate();
  EXPECT_LT(Distance(FromProto(estimate.pose()), truth), 0.05);
  EXPECT_LT(estimate.covariance().xx(), 0.3 * 0.3);
  EXPECT_LT(estimate.covariance().yy(), 0.15 * 0.15);
}

TEST_F(ModelTest, ASensorWithoutItsLayerIsRefusedByName) {
  using test::FailsWith;
  constexpr auto kCode = absl::StatusCode::kFailedPrecondition;
  const std::vector<float> ranges_m = {1, 1};
  Start(ExactMapOf(DoorCorridor()), "", {{0, 0}, {12, 0}});
  EXPECT_THAT(Send({.scans = {{.angle_increment_rad = 1, .ranges_m = ranges_m}}}).status(),
              FailsWith(kCode, "no grid or floor plan"));
  EXPECT_THAT(Send({.sightings = {{.range_m = 1}}}).status(), FailsWith(kCode, "no landmarks"));
  EXPECT_THAT(Send({.zone_detections = {{"lift", true}}}).status(), FailsWith(kCode, "\"lift\""));
  EXPECT_TRUE(ReadDoor(true).estimate().diagnostics().filter_updated());
}

}  // namespace
}  // namespace fleetloc::sim
