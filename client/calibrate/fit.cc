#include "client/calibrate/fit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "client/calibrate/unknowns.h"

namespace fleetloc::calibrate {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

struct Kind {
  // Of a prior so weak that it only holds what the drive says nothing of.
  double prior_sigma;
  // With a wider standard deviation, the number is no use for correcting a robot.
  double useful_sigma;
};
constexpr Kind kWheelKinds[kWheelUnknowns] = {{0.2, 0.01}, {0.2, 0.02}, {0.1, 0.005}};
constexpr Kind kLidarKinds[kLidarUnknowns] = {{0.5, 0.02}, {0.5, 0.02}, {0.5, 0.01}, {0.5, 0.04}};

// No length of drive averages these away: the share of a cell by which a map's walls seem nearer
// or further than they are, and what is missed between two scans of speeds that change in a second.
constexpr double kMapBiasCells = 0.05;
constexpr double kInterpolationErrorPerS = 1.0 / 12;

// The same for stamps that are all uneven, in periods. Above this share, they may come in bursts.
constexpr double kUnevenErrorPeriods = 0.15;
constexpr double kSuspectUnevenShare = 0.2;

// In metres plus radians. A change of speed, which shows a delay, stands out from the wheels' noise
// over short hops. The rest is measured over long ones, since a scan's error shrinks the scale by
// its square over the hop's.
constexpr double kShortHopExtent = 0.35;
constexpr double kLongHopExtent = 1.2;

constexpr int kMaxIterations = 40;
// A step below this share of each useful sigma is the last.
constexpr double kConverged = 0.002;
// A residual of this many standard deviations has half its weight (Cauchy's loss).
constexpr double kOutlierSigmas = 3.5;
// The errors of so many parts of the drive count as independent, if each is so many hops long.
constexpr int kMostBlocks = 30;
constexpr double kLeastBlockHops = 5;

const Kind& KindOf(Eigen::Index index) {
  return index < kWheelUnknowns ? kWheelKinds[index]
                                : kLidarKinds[(index - kWheelUnknowns) % kLidarUnknowns];
}

// The residuals' variance on each axis, by their median: of hops within a lidar, and across two.
std::array<Vector3d, 2> NoiseOf(const Drive& drive, std::span<const Hop> hops,
                                const Unknowns& unknowns) {
  constexpr double kMedianOfSquare = 0.455;
  constexpr double kLeastNoise = 1e-8;
  std::vector<double> squares[2][3];
  for (const Hop& hop : hops) {
    const std::optional<Vector3d> by_lidars = ByLidars(drive, hop, unknowns);
    if (!by_lidars) continue;
    const Vector3d residual = Residual(hop, *by_lidars, unknowns);
    for (int axis = 0; axis < 3; ++axis) {
      squares[hop.crosses_lidars()][axis].push_back(residual[axis] * residual[axis]);
    }
  }
  std::array<Vector3d, 2> noise = {Vector3d::Constant(kLeastNoise),
                                   Vector3d::Constant(kLeastNoise)};
  for (size_t kind = 0; kind < noise.size(); ++kind) {
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double>& all = squares[kind][axis];
      if (all.empty()) continue;
      const auto middle = all.begin() + std::ssize(all) / 2;
      std::ranges::nth_element(all, middle);
      noise[kind][axis] += *middle / kMedianOfSquare;
    }
  }
  return noise;
}

struct NormalEquations {
  MatrixXd information;
  // A column for each block of the drive.
  MatrixXd gradients;
};

NormalEquations Accumulate(const Drive& drive, std::span<const Hop> hops,
                           const Unknowns& unknowns) {
  double total_share = 0;
  for (const Hop& hop : hops) total_share += hop.share;
  const int blocks = std::clamp(static_cast<int>(total_share / kLeastBlockHops), 1, kMostBlocks);
  const Eigen::Index size = unknowns.size();
  NormalEquations sums{MatrixXd::Zero(size, size), MatrixXd::Zero(size, blocks)};
  const std::array<Vector3d, 2> noise = NoiseOf(drive, hops, unknowns);
  double share_before = 0;
  for (const Hop& hop : hops) {
    const int block = std::min(static_cast<int>(blocks * share_before / total_share), blocks - 1);
    share_before += hop.share;
    const std::optional<Equation> equation = Linearize(drive, hop, unknowns);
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
Unknowns WithLidarsFacingRight(const Drive& drive, std::span<const Hop> hops, Unknowns unknowns) {
  constexpr double kFarOffRad = 0.3;
  constexpr double kLeastWaySqM = 1;
  std::vector<Point> ways(drive.mounts.size());
  for (const Hop& hop : hops) {
    const std::optional<Vector3d> seen = ByLidars(drive, hop, unknowns);
    if (!seen || hop.crosses_lidars()) continue;
    const Vector3d wheels = hop.share * ByWheels(hop);
    ways[hop.from->lidar].x_m += seen->x() * wheels.x() + seen->y() * wheels.y();
    ways[hop.from->lidar].y_m += seen->x() * wheels.y() - seen->y() * wheels.x();
  }
  for (size_t lidar = 0; lidar < ways.size(); ++lidar) {
    const double off_rad = std::atan2(ways[lidar].y_m, ways[lidar].x_m);
    if (Distance({}, ways[lidar]) > kLeastWaySqM && std::abs(off_rad) > kFarOffRad) {
      unknowns[IndexOf(lidar, kYaw)] += off_rad;
    }
  }
  return unknowns;
}

VectorXd OfKinds(double Kind::* field, Eigen::Index size) {
  return VectorXd::NullaryExpr(size, [&](Eigen::Index i) { return KindOf(i).*field; });
}

struct Solution {
  Unknowns unknowns;
  VectorXd variances;
  // The product of the residuals' variances.
  double misfit = 0;
};

// Gauss-Newton with reweighting.
Solution Solve(const Drive& drive, std::span<const Hop> hops, const Unknowns& start) {
  const Eigen::Index size = start.size();
  const VectorXd prior = OfKinds(&Kind::prior_sigma, size).cwiseAbs2().cwiseInverse();
  const VectorXd useful = OfKinds(&Kind::useful_sigma, size);
  Unknowns unknowns = start;
  NormalEquations sums;
  MatrixXd covariance;
  VectorXd last_step = VectorXd::Zero(size);
  double damping = 1;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    sums = Accumulate(drive, hops, unknowns);
    sums.information.diagonal() += prior;
    covariance = sums.information.ldlt().solve(MatrixXd::Identity(size, size));
    VectorXd step =
        (covariance * (sums.gradients.rowwise().sum() + prior.cwiseProduct(unknowns - start)))
            .cwiseQuotient(useful);
    // Stamps that come in bursts make the residuals leap, and the steps swing to and fro.
    if (step.dot(last_step) < 0) damping /= 2;
    last_step = step *= damping;
    unknowns -= step.cwiseProduct(useful);
    if (step.lpNorm<Eigen::Infinity>() < kConverged) break;
  }
  // Errors of the map and the floor last for metres. How far the blocks of the drive pull apart
  // shows them, which the residuals one by one do not (a cluster-robust variance).
  const auto blocks = static_cast<double>(sums.gradients.cols());
  const VectorXd spread =
      (covariance * sums.gradients).rowwise().squaredNorm() * blocks / std::max(blocks - 1, 1.0);
  return {unknowns, spread.cwiseMax(covariance.diagonal()),
          NoiseOf(drive, hops, unknowns)[0].prod()};
}

Solution SolveOverBothLengths(const Drive& drive) {
  const std::vector<Hop> long_hops = HopsOf(drive, kLongHopExtent);
  const Unknowns start = WithLidarsFacingRight(drive, long_hops, StatedUnknowns(drive));
  Solution solution = Solve(drive, long_hops, start);
  const Solution over_short = Solve(drive, HopsOf(drive, kShortHopExtent), start);
  for (size_t lidar = 0; lidar < drive.mounts.size(); ++lidar) {
    const Eigen::Index delay = IndexOf(lidar, kDelay);
    solution.unknowns[delay] = over_short.unknowns[delay];
    solution.variances[delay] = over_short.variances[delay];
  }
  return solution;
}

}  // namespace

Result FitCalibration(const Drive& drive) {
  Solution solution = SolveOverBothLengths(drive);
  // Uneven stamps are right if scans were dropped, and wrong if they were held up.
  const double uneven_share = UnevenShare(drive);
  if (uneven_share > kSuspectUnevenShare) {
    Solution evened = SolveOverBothLengths(WithEvenStamps(drive));
    if (evened.misfit < solution.misfit) solution = std::move(evened);
  }

  const Unknowns stated = StatedUnknowns(drive);
  const auto measured = [&](Eigen::Index i, double bias = 0) {
    const double sigma = std::sqrt(solution.variances[i] + bias * bias);
    const bool determined = sigma < KindOf(i).useful_sigma;
    return Measured{determined ? solution.unknowns[i] : stated[i], sigma, determined};
  };
  Result result{.wheel_scale = measured(kScale),
                .turn_scale = measured(kTurnScale),
                .veer_rad_per_m = measured(kVeer),
                .uneven_stamps = uneven_share > kSuspectUnevenShare};
  const double bias_m = kMapBiasCells * drive.map_cell_m;
  const double bias_s =
      drive.scan_period_s *
      std::hypot(kInterpolationErrorPerS * drive.scan_period_s, kUnevenErrorPeriods * uneven_share);
  for (size_t i = 0; i < drive.mounts.size(); ++i) {
    Result::Lidar& lidar = result.lidars.emplace_back(
        measured(IndexOf(i, kX), bias_m), measured(IndexOf(i, kY), bias_m),
        measured(IndexOf(i, kYaw)), measured(IndexOf(i, kDelay), bias_s));
    lidar.yaw_rad.value = WrapAngle(lidar.yaw_rad.value);
  }
  return result;
}

}  // namespace fleetloc::calibrate
