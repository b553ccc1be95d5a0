#include "core/sensor/sighting_fit.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

double MisfitOf(const SightingFit& fit, const Pose& map_from_base, const Point& landmark) {
  double range_error = 0;
  double bearing_error = 0;
  if (fit.range_m) {
    range_error = (*fit.range_m - Distance(map_from_base.position(), landmark)) / fit.range_sigma_m;
  }
  if (fit.bearing_rad) {
    const double heading_rad =
        std::atan2(landmark.y_m - map_from_base.y_m, landmark.x_m - map_from_base.x_m);
    bearing_error =
        WrapAngle(map_from_base.yaw_rad + *fit.bearing_rad - heading_rad) / fit.bearing_sigma_rad;
  }
  return range_error * range_error + bearing_error * bearing_error;
}

}  // namespace

bool SightingFit::RangeMayFit(double distance_m, double slack_m, double sigmas) const {
  return !range_m || std::abs(distance_m - *range_m) <= slack_m + sigmas * range_sigma_m;
}

double SightingFit::LeastMisfit(const Pose& map_from_base, std::span<const Point> landmarks,
                                const BoxTree& tree, double limit) const {
  const Point base = map_from_base.position();
  const double heading_rad = map_from_base.yaw_rad + bearing_rad.value_or(0);
  const double cos = std::cos(heading_rad);
  const double sin = std::sin(heading_rad);
  double sigmas = std::sqrt(limit);
  const auto disc_may_fit = [&](const Point& centre, double radius_m) {
    const double distance_m = Distance(base, centre);
    if (!RangeMayFit(distance_m, radius_m, sigmas)) return false;
    if (!bearing_rad) return true;
    // An arc is longer than the way from its end to the ray through its start.
    const Point offset{centre.x_m - base.x_m, centre.y_m - base.y_m};
    const bool ahead = cos * offset.x_m + sin * offset.y_m > 0;
    const double off_ray_m = ahead ? std::abs(cos * offset.y_m - sin * offset.x_m) : distance_m;
    return off_ray_m - radius_m <= (distance_m + radius_m) * sigmas * bearing_sigma_rad;
  };
  tree.Query(
      {base.x_m + range_m.value_or(0) * cos, base.y_m + range_m.value_or(0) * sin},
      [&](const Point& min, const Point& max) {
        return disc_may_fit(Midpoint(min, max), Distance(min, max) / 2);
      },
      [&](uint32_t i) {
        if (!disc_may_fit(landmarks[i], 0)) return;
        limit = std::min(limit, MisfitOf(*this, map_from_base, landmarks[i]));
        sigmas = std::sqrt(limit);
      });
  return limit;
}

}  // namespace fleetloc
