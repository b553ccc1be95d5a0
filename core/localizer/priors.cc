#include "core/localizer/priors.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/belief/posterior.h"
#include "core/geometry/polygon.h"

namespace fleetloc {
namespace {

// As precisely as people place a pose by hand.
constexpr Covariance kDefaultCovariance = Covariance::FromSigmas(0.25, 0.2);

absl::Status CheckOnMap(absl::string_view what, const Region& box, const Floors& floors) {
  if (!floors.Under(box).empty()) return absl::OkStatus();
  if (floors.size() > 1) {
    return absl::InvalidArgumentError(absl::StrFormat("%s at (%g, %g) is off each of the %d maps",
                                                      what, box.min.x_m, box.min.y_m,
                                                      floors.size()));
  }
  const Region& map = floors.map(0).free_space().bounds();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s at (%g, %g) is off the map, which spans x %g to %g and y %g to %g", what, box.min.x_m,
      box.min.y_m, map.min.x_m, map.max.x_m, map.min.y_m, map.max.y_m));
}

}  // namespace

absl::Status CheckPrior(const Prior& prior, const Floors& floors) {
  if (const auto* gaussian = std::get_if<GaussianPose>(&prior)) {
    if (!IsPlausible(*gaussian)) {
      return absl::InvalidArgumentError(
          "the initial pose must be finite, and its covariance positive semi-definite and below "
          "1e8");
    }
    return CheckOnMap("the initial pose", RegionAt(gaussian->mean), floors);
  }
  if (const auto* region = std::get_if<Region>(&prior)) {
    if (!(region->min.x_m <= region->max.x_m && region->min.y_m <= region->max.y_m &&
          std::isfinite(region->yaw_rad) && region->yaw_tolerance_rad >= 0)) {
      return absl::InvalidArgumentError(
          "the region's minimum must not exceed its maximum, nor its yaw tolerance be negative");
    }
    return CheckOnMap("the region", *region, floors);
  }
  return absl::OkStatus();
}

std::vector<Hypothesis> GivenHypotheses(GaussianPose gaussian, const std::vector<size_t>& floors) {
  if (gaussian.covariance == Covariance{}) gaussian.covariance = kDefaultCovariance;
  gaussian.mean.yaw_rad = WrapAngle(gaussian.mean.yaw_rad);
  std::vector<Hypothesis> given;
  given.reserve(floors.size());
  for (const size_t floor : floors) {
    given.push_back({.floor = floor, .map_from_base = gaussian, .log_prior = kLogOddsOfGivenPose});
  }
  return given;
}

std::optional<GaussianPose> AsPose(const Region& region) {
  constexpr double kWidestM = 6;
  constexpr double kWidestRad = 1;
  const double width_m = region.max.x_m - region.min.x_m;
  const double height_m = region.max.y_m - region.min.y_m;
  if (std::max(width_m, height_m) > kWidestM || region.yaw_tolerance_rad > kWidestRad) {
    return std::nullopt;
  }
  // The moments of a uniform belief.
  const Point middle = Midpoint(region.min, region.max);
  return GaussianPose{{middle.x_m, middle.y_m, region.yaw_rad},
                      {.xx = width_m * width_m / 12,
                       .yy = height_m * height_m / 12,
                       .yaw_yaw = region.yaw_tolerance_rad * region.yaw_tolerance_rad / 3}};
}

Hypothesis ScatteredHypothesis(const Floors& floors, size_t floor,
                               const std::optional<Region>& region, size_t count, Random random) {
  const FreeSpace& free_space = floors.map(floor).free_space();
  Particles particles;
  particles.origin = free_space.Sample(random, region).position();
  particles.Resize(count);
  for (size_t i = 0; i < particles.size; ++i) particles.Set(i, free_space.Sample(random, region));
  ParticleFilter filter(std::move(particles));
  return {.floor = floor,
          .map_from_base = filter.estimate(),
          .log_prior = kLogOddsOfGivenPose,
          .cloud = Cloud{std::move(filter)}};
}

Region Grown(Region region, const Pose& moved) {
  const double distance_m = Distance(Pose{}, moved);
  region.min = {region.min.x_m - distance_m, region.min.y_m - distance_m};
  region.max = {region.max.x_m + distance_m, region.max.y_m + distance_m};
  region.yaw_tolerance_rad += std::abs(moved.yaw_rad);
  return region;
}

}  // namespace fleetloc
