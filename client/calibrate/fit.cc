#include "client/calibrate/fit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "client/calibrate/hops.h"
#include "core/geometry/covariance_matrix.h"

namespace fleetloc::calibrate {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

// The unknowns are the wheels', and then each lidar's.
enum WheelUnknown : uint8_t { kScale, kTurnScale, kVeer, kWheelUnknowns };
enum LidarUnknown : uint8_t { kX, kY, kYaw, kDelay, kLidarUnknowns };

struct Kind {
  // Of a prior so weak that it only holds what the drive says nothing of.
  double prior_sigma;
  // With a wider standard deviation, the number is no use for correcting a robot.
  double useful_sigma;
  // For differentiating.
  double step;
};
constexpr Kind kWheelKinds[kWheelUnknowns] = {
    {0.2, 0.01, 1e-4}, {0.2, 0.02, 1e-4}, {0.1, 0.005, 1e-4}};
// The delay's step spans several samples of the odometry. A velocity from fewer would carry the
// wheels' noise, which then passes for a delay.
constexpr Kind kLidarKinds[kLidarUnknowns] = {
    {0.5, 0.02, 1e-4}, {0.5, 0.02, 1e-4}, {0.5, 0.01, 1e-4}, {0.5, 0.03, 0.15}};

constexpr int kMaxIterations = 40;
// A step below this share of each useful sigma is the last.
constexpr double kConverged = 0.002;
// A residual of this many standard deviations has half its weight (Cauchy's loss).
constexpr double kOutlierSigmas = 3.5;
// The errors of so many parts of the drive count as independent, if each has this many metres plus
// radians.
constexpr int kMostBlocks = 30;
constexpr double kLeastBlockHops = 5;

Eigen::Index IndexOf(size_t lidar, LidarUnknown unknown) {
  return static_cast<Eigen::Index>(kWheelUnknowns + kLidarUnknowns * lidar + unknown);
}

const Kind& KindOf(Eigen::Index index) {
  return index < kWheelUnknowns ? kWheelKinds[index]
                                : kLidarKinds[(index - kWheelUnknowns) % kLidarUnknowns];
}

// Forward, left and turn, halfway through the turn. An error in the turn leaves the others alone.
Vector3d Chord(const Pose& from, const Pose& to) {
  const Twist chord = VelocityOf(Between(from, to), 1);
  return {chord.forward_m_s, chord.left_m_s, chord.turn_rad_s};
}

Pose LidarFromBase(const Fix& fix, const VectorXd& unknowns) {
  const Eigen::Index x = IndexOf(fix.lidar, kX);
  return Inverse({unknowns[x], unknowns[x + kY], unknowns[x + kYaw]});
}

Vector3d ByLidars(const Hop& hop, const VectorXd& unknowns) {
  return Chord(hop.from->map_from_lidar.mean * LidarFromBase(*hop.from, unknowns),
               hop.to->map_from_lidar.mean * LidarFromBase(*hop.to, unknowns));
}

std::optional<Vector3d> ByWheels(const Hop& hop, const VectorXd& unknowns) {
  const auto at = [&](const Fix& fix) {
    return hop.wheels->At(fix.stamp_s - unknowns[IndexOf(fix.lidar, kDelay)]);
  };
  const std::optional<Pose> from = at(*hop.from);
  const std::optional<Pose> to = at(*hop.to);
  return from && to ? std::optional(Chord(*from, *to)) : std::nullopt;
}

Vector3d Residual(const Vector3d& by_wheels, const Vector3d& by_lidars, const VectorXd& unknowns) {
  return by_wheels -
         Vector3d(unknowns[kScale] * by_lidars.x(), unknowns[kScale] * by_lidars.y(),
                  unknowns[kTurnScale] * by_lidars.z() + unknowns[kVeer] * by_lidars.x());
}

// One hop's residual, and its slopes in the unknowns that it depends on.
struct Equation {
  static constexpr int kMostTerms = kWheelUnknowns + 2 * kLidarUnknowns;

  Vector3d residual;
  // What the fixes themselves are unsure of.
  Vector3d variance;
  Eigen::Matrix<Eigen::Index, Eigen::Dynamic, 1, 0, kMostTerms> indices;
  Eigen::Matrix<double, 3, Eigen::Dynamic, 0, 3, kMostTerms> slopes;
};

Vector3d VarianceOf(const Hop& hop, const VectorXd& unknowns) {
  Covariance sum;
  for (const Fix* fix : {hop.from, hop.to}) {
    const GaussianPose base = fix->map_from_lidar * GaussianPose{LidarFromBase(*fix, unknowns)};
    sum = sum + Rotated(base.covariance, -base.mean.yaw_rad);
  }
  return {sum.xx, sum.yy, sum.yaw_yaw};
}

// Absent where the odometry does not reach.
std::optional<Equation> Linearize(const Hop& hop, VectorXd& unknowns) {
  const std::optional<Vector3d> by_wheels = ByWheels(hop, unknowns);
  if (!by_wheels) return std::nullopt;
  const Vector3d by_lidars = ByLidars(hop, unknowns);
  Equation equation{Residual(*by_wheels, by_lidars, unknowns), VarianceOf(hop, unknowns)};
  const int count = kWheelUnknowns + kLidarUnknowns * (hop.crosses_lidars() ? 2 : 1);
  equation.indices.resize(count);
  equation.slopes.resize(3, count);
  for (int term = 0; term < count; ++term) {
    const int own = term - kWheelUnknowns;
    const Fix& fix = own < kLidarUnknowns ? *hop.from : *hop.to;
    const Eigen::Index index = own < 0 ? term : IndexOf(fix.lidar, kX) + own % kLidarUnknowns;
    const bool is_delay = own >= 0 && own % kLidarUnknowns == kDelay;
    const auto residual_after = [&](double step) -> std::optional<Vector3d> {
      const double value = std::exchange(unknowns[index], unknowns[index] + step);
      const std::optional<Vector3d> wheels = is_delay ? ByWheels(hop, unknowns) : by_wheels;
      const Vector3d lidars = own < 0 || is_delay ? by_lidars : ByLidars(hop, unknowns);
      std::optional<Vector3d> residual;
      if (wheels) residual = Residual(*wheels, lidars, unknowns);
      unknowns[index] = value;
      return residual;
    };
    const double step = KindOf(index).step;
    const std::optional<Vector3d> above = residual_after(step);
    const std::optional<Vector3d> below = is_delay ? residual_after(-step) : equation.residual;
    if (!above || !below) return std::nullopt;
    equation.indices[term] = index;
    equation.slopes.col(term) = (*above - *below) / (is_delay ? 2 * step : step);
  }
  return equation;
}

// The residuals' variance on each axis, by their median: of hops within a lidar, and across two.
std::array<Vector3d, 2> NoiseOf(std::span<const Hop> hops, const VectorXd& unknowns) {
  constexpr double kMedianOfSquare = 0.455;
  std::vector<double> squares[2][3];
  for (const Hop& hop : hops) {
    const std::optional<Vector3d> by_wheels = ByWheels(hop, unknowns);
    if (!by_wheels) continue;
    const Vector3d residual = Residual(*by_wheels, ByLidars(hop, unknowns), unknowns);
    for (int axis = 0; axis < 3; ++axis) {
      squares[hop.crosses_lidars()][axis].push_back(residual[axis] * residual[axis]);
    }
  }
  std::array<Vector3d, 2> noise = {Vector3d::Zero(), Vector3d::Zero()};
  for (size_t kind = 0; kind < noise.size(); ++kind) {
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double>& all = squares[kind][axis];
      if (all.empty()) continue;
      const auto middle = all.begin() + std::ssize(all) / 2;
      std::ranges::nth_element(all, middle);
      noise[kind][axis] = *middle / kMedianOfSquare;
    }
  }
  return noise;
}

struct NormalEquations {
  MatrixXd information;
  // A column for each block of the drive.
  MatrixXd gradients;
};

NormalEquations Accumulate(std::span<const Hop> hops, VectorXd unknowns) {
  double total_share = 0;
  for (const Hop& hop : hops) total_share += hop.share;
  const int blocks = std::clamp(static_cast<int>(total_share / kLeastBlockHops), 1, kMostBlocks);
  const Eigen::Index size = unknowns.size();
  NormalEquations sums{MatrixXd::Zero(size, size), MatrixXd::Zero(size, blocks)};
  const std::array<Vector3d, 2> noise = NoiseOf(hops, unknowns);
  double share_before = 0;
  for (const Hop& hop : hops) {
    const int block = std::min(static_cast<int>(blocks * share_before / total_share), blocks - 1);
    share_before += hop.share;
    const std::optional<Equation> equation = Linearize(hop, unknowns);
    if (!equation) continue;
    const auto& [residual, own_variance, indices, slopes] = *equation;
    const Vector3d variance = own_variance + noise[hop.crosses_lidars()];
    const double distance_sq = residual.cwiseAbs2().cwiseQuotient(variance).sum();
    const Vector3d weights =
        hop.share / (1 + distance_sq / (kOutlierSigmas * kOutlierSigmas)) * variance.cwiseInverse();
    for (Eigen::Index i = 0; i < indices.size(); ++i) {
      const Vector3d weighted = slopes.col(i).cwiseProduct(weights);
      sums.gradients(indices[i], block) += weighted.dot(residual);
      for (Eigen::Index j = 0; j < indices.size(); ++j) {
        sums.information(indices[i], indices[j]) += weighted.dot(slopes.col(j));
      }
    }
  }
  return sums;
}

VectorXd StatedUnknowns(const Drive& drive) {
  VectorXd unknowns = VectorXd::Zero(IndexOf(drive.mounts.size(), kX));
  unknowns[kScale] = unknowns[kTurnScale] = 1;
  for (size_t lidar = 0; lidar < drive.mounts.size(); ++lidar) {
    const Pose& mount = drive.mounts[lidar];
    unknowns.segment<3>(IndexOf(lidar, kX)) << mount.x_m, mount.y_m, mount.yaw_rad;
  }
  return unknowns;
}

// Turns each lidar to where it travels the wheels' way, if it is far from that. From half a turn
// off, least squares would find a negative scale instead.
VectorXd WithLidarsFacingRight(VectorXd unknowns, std::span<const Hop> hops, size_t lidar_count) {
  constexpr double kFarOffRad = 0.3;
  constexpr double kLeastWaySqM = 1;
  std::vector<Point> ways(lidar_count);
  for (const Hop& hop : hops) {
    const std::optional<Vector3d> wheels = ByWheels(hop, unknowns);
    if (!wheels || hop.crosses_lidars()) continue;
    const Vector3d lidar = hop.share * ByLidars(hop, unknowns);
    ways[hop.from->lidar].x_m += lidar.x() * wheels->x() + lidar.y() * wheels->y();
    ways[hop.from->lidar].y_m += lidar.x() * wheels->y() - lidar.y() * wheels->x();
  }
  for (size_t lidar = 0; lidar < lidar_count; ++lidar) {
    const double off_rad = std::atan2(ways[lidar].y_m, ways[lidar].x_m);
    if (Distance({}, ways[lidar]) > kLeastWaySqM && std::abs(off_rad) > kFarOffRad) {
      unknowns[IndexOf(lidar, kYaw)] += off_rad;
    }
  }
  return unknowns;
}

}  // namespace

Result FitCalibration(const Drive& drive) {
  const std::vector<Hop> hops = HopsOf(drive);
  const VectorXd stated = StatedUnknowns(drive);
  const VectorXd start = WithLidarsFacingRight(stated, hops, drive.mounts.size());
  const auto of_kinds = [&](double Kind::* field) -> VectorXd {
    return VectorXd::NullaryExpr(start.size(), [&](Eigen::Index i) { return KindOf(i).*field; });
  };
  const VectorXd prior = of_kinds(&Kind::prior_sigma).cwiseAbs2().cwiseInverse();

  VectorXd unknowns = start;
  NormalEquations sums;
  MatrixXd covariance;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    sums = Accumulate(hops, unknowns);
    sums.information.diagonal() += prior;
    covariance = sums.information.ldlt().solve(MatrixXd::Identity(start.size(), start.size()));
    const VectorXd step =
        covariance * (sums.gradients.rowwise().sum() + prior.cwiseProduct(unknowns - start));
    unknowns -= step;
    if (getenv("DBG"))
      fprintf(stderr, "it %d %g\n", iteration,
              step.cwiseQuotient(of_kinds(&Kind::useful_sigma)).lpNorm<Eigen::Infinity>());
    if (step.cwiseQuotient(of_kinds(&Kind::useful_sigma)).lpNorm<Eigen::Infinity>() < kConverged)
      break;
  }

  // Errors of the map and the floor last for metres. How far the blocks of the drive pull apart
  // shows them, which the residuals one by one do not (a cluster-robust variance).
  const auto blocks = static_cast<double>(sums.gradients.cols());
  const VectorXd spread =
      (covariance * sums.gradients).rowwise().squaredNorm() * blocks / std::max(blocks - 1, 1.0);
  const auto measured = [&](Eigen::Index i) {
    const double sigma = std::sqrt(std::max(covariance(i, i), spread[i]));
    if (getenv("DBG"))
      fprintf(stderr, "%ld %g %g\n", i, std::sqrt(covariance(i, i)), std::sqrt(spread[i]));
    const bool determined = sigma < KindOf(i).useful_sigma;
    return Measured{determined ? unknowns[i] : stated[i], sigma, determined};
  };
  Result result{.wheel_scale = measured(kScale),
                .turn_scale = measured(kTurnScale),
                .veer_rad_per_m = measured(kVeer)};
  for (size_t lidar = 0; lidar < drive.mounts.size(); ++lidar) {
    const Eigen::Index x = IndexOf(lidar, kX);
    result.lidars.push_back(
        {measured(x), measured(x + kY), measured(x + kYaw), measured(x + kDelay)});
    result.lidars.back().yaw_rad.value = WrapAngle(result.lidars.back().yaw_rad.value);
  }
  return result;
}

}  // namespace fleetloc::calibrate
