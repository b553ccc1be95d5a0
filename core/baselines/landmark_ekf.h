#pragma once

#include <optional>
#include <vector>

#include "core/geometry/region.h"
#include "core/map/layers.h"
#include "core/sensor/observation.h"

namespace fleetloc {

// Standard deviations. Those of motion hold after one metre or radian, and grow with its root.
struct EkfNoise {
  double position_m = 0.1;
  double yaw_rad = 0.05;
  double range_m = 0.3;
  double bearing_rad = 0.1;
};

// The Gaussian with the mean and covariance of a uniform belief over `region`.
GaussianPose GaussianOver(const Region& region);

// EKF localization with the likeliest correspondence (Probabilistic Robotics, section 7.5). It is
// here for comparison: one Gaussian tracks well, and cannot hold two places at once.
class LandmarkEkf {
 public:
  LandmarkEkf(std::vector<Landmark> landmarks, const GaussianPose& prior,
              const EkfNoise& noise = {});

  // Uses the motion and the sightings.
  void Update(const Observation& observation);

  const GaussianPose& estimate() const { return estimate_; }

 private:
  void Predict(const Pose& step);
  void Correct(const Sighting& sighting);

  std::vector<Landmark> landmarks_;
  EkfNoise noise_;
  GaussianPose estimate_;
  std::optional<Pose> last_odometry_;
};

}  // namespace fleetloc
