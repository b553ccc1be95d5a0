#include "core/baselines/landmark_ekf.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>
#include <limits>
#include <utility>

#include "core/geometry/covariance_matrix.h"

namespace fleetloc {
namespace {

// A sighting against one landmark, linearized. Rows are range and bearing; one that was not
// measured is zero.
struct Innovation {
  Eigen::Vector2d residual = Eigen::Vector2d::Zero();
  Eigen::Matrix<double, 2, 3> jacobian = Eigen::Matrix<double, 2, 3>::Zero();
};

Innovation Linearize(const Sighting& sighting, const Pose& pose, const Point& landmark) {
  const double range_m = Distance(pose.position(), landmark);
  const double cos = (landmark.x_m - pose.x_m) / range_m;
  const double sin = (landmark.y_m - pose.y_m) / range_m;
  Innovation innovation;
  if (sighting.range_m) {
    innovation.residual[0] = *sighting.range_m - range_m;
    innovation.jacobian.row(0) << -cos, -sin, 0;
  }
  if (sighting.bearing_rad) {
    innovation.residual[1] = WrapAngle(*sighting.bearing_rad + pose.yaw_rad - std::atan2(sin, cos));
    innovation.jacobian.row(1) << sin / range_m, -cos / range_m, -1;
  }
  return innovation;
}

}  // namespace

GaussianPose GaussianOver(const Region& region) {
  const auto variance = [](double width) { return width * width / 12; };
  return {{(region.min.x_m + region.max.x_m) / 2, (region.min.y_m + region.max.y_m) / 2,
           region.yaw_rad},
          {.xx = variance(region.max.x_m - region.min.x_m),
           .yy = variance(region.max.y_m - region.min.y_m),
           .yaw_yaw = variance(2 * region.yaw_tolerance_rad)}};
}

LandmarkEkf::LandmarkEkf(std::vector<Landmark> landmarks, const GaussianPose& prior,
                         const EkfNoise& noise)
    : landmarks_(std::move(landmarks)), noise_(noise), estimate_(prior) {}

void LandmarkEkf::Update(const Observation& observation) {
  if (observation.command) {
    Predict(Integrate(observation.command->velocity, observation.command->duration_s));
  } else if (observation.odom_from_base) {
    if (last_odometry_) Predict(Between(*last_odometry_, *observation.odom_from_base));
    last_odometry_ = observation.odom_from_base;
  }
  for (const Sighting& sighting : observation.sightings) Correct(sighting);
}

void LandmarkEkf::Predict(const Pose& step) {
  const Pose from = std::exchange(estimate_.mean, estimate_.mean * step);
  const Eigen::Matrix3d jacobian{
      {1, 0, from.y_m - estimate_.mean.y_m}, {0, 1, estimate_.mean.x_m - from.x_m}, {0, 0, 1}};
  const double root = std::sqrt(Distance({}, step.position()) + std::abs(step.yaw_rad));
  estimate_.covariance = ToCovariance(
      jacobian * ToMatrix(estimate_.covariance) * jacobian.transpose() +
      ToMatrix(Covariance::FromSigmas(root * noise_.position_m, root * noise_.yaw_rad)));
}

void LandmarkEkf::Correct(const Sighting& sighting) {
  const GaussianPose prior = estimate_;
  const Eigen::Matrix3d covariance = ToMatrix(prior.covariance);
  const Eigen::Matrix2d noise{{noise_.range_m * noise_.range_m, 0},
                              {0, noise_.bearing_rad * noise_.bearing_rad}};
  double least_cost = std::numeric_limits<double>::infinity();
  for (const Landmark& landmark : landmarks_) {
    if (sighting.id && sighting.id != landmark.id) continue;
    // A landmark right under the robot has no direction.
    if (landmark.position == prior.mean.position()) continue;
    const auto [residual, jacobian] = Linearize(sighting, prior.mean, landmark.position);
    const Eigen::Matrix2d spread = jacobian * covariance * jacobian.transpose() + noise;
    const double cost = residual.dot(spread.inverse() * residual) + std::log(spread.determinant());
    if (cost >= least_cost) continue;
    least_cost = cost;
    const Eigen::Matrix<double, 3, 2> gain = covariance * jacobian.transpose() * spread.inverse();
    const Eigen::Vector3d shift = gain * residual;
    estimate_ = {{prior.mean.x_m + shift[0], prior.mean.y_m + shift[1],
                  WrapAngle(prior.mean.yaw_rad + shift[2])},
                 ToCovariance(covariance - gain * spread * gain.transpose())};
  }
}

}  // namespace fleetloc
