#include "core/sensor/landmark_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// A false sighting is equally likely at any bearing and at any range up to this.
constexpr double kFalseSightingSpanM = 10;

// One sighting and how far it may err. A misfit is a squared error in standard deviations.
class SightingFit {
 public:
  SightingFit(const Sighting& sighting, const v1::LandmarkOptions& options)
      : range_m_(sighting.range_m),
        bearing_rad_(sighting.bearing_rad),
        range_sigma_m_(options.range_sigma_m() +
                       options.range_sigma_fraction() * range_m_.value_or(0)),
        bearing_sigma_rad_(options.bearing_sigma_rad()) {}

  // The density of a false sighting, as a share of a perfect sighting's.
  double FalseSightingDensity() const {
    const double root_turn = std::sqrt(2 * std::numbers::pi);
    return (range_m_ ? std::min(1.0, root_turn * range_sigma_m_ / kFalseSightingSpanM) : 1) *
           (bearing_rad_ ? std::min(1.0, bearing_sigma_rad_ / root_turn) : 1);
  }

  // The least misfit to any of `landmarks`, or `limit` if none is below it.
  double LeastMisfit(const Pose& map_from_base, std::span<const Point> landmarks,
                     const BoxTree& tree, double limit) const {
    if (landmarks.size() == 1) return std::min(limit, Misfit(map_from_base, landmarks.front()));
    const Point base = map_from_base.position();
    const double heading_rad = map_from_base.yaw_rad + bearing_rad_.value_or(0);
    const Point direction{std::cos(heading_rad), std::sin(heading_rad)};
    const double ahead_m = range_m_.value_or(0);
    const Point seen{base.x_m + ahead_m * direction.x_m, base.y_m + ahead_m * direction.y_m};
    double sigmas = std::sqrt(limit);
    tree.Query(
        seen,
        [&](const Point& min, const Point& max) {
          const Point centre{(min.x_m + max.x_m) / 2, (min.y_m + max.y_m) / 2};
          return MayHoldMatch({centre.x_m - base.x_m, centre.y_m - base.y_m}, Distance(centre, max),
                              direction, sigmas);
        },
        [&](uint32_t i) {
          const Point offset{landmarks[i].x_m - base.x_m, landmarks[i].y_m - base.y_m};
          if (!MayHoldMatch(offset, 0, direction, sigmas)) return;
          limit = std::min(limit, Misfit(map_from_base, landmarks[i]));
          sigmas = std::sqrt(limit);
        });
    return limit;
  }

 private:
  double Misfit(const Pose& map_from_base, const Point& landmark) const {
    double range_error = 0;
    double bearing_error = 0;
    if (range_m_) {
      range_error = (*range_m_ - Distance(map_from_base.position(), landmark)) / range_sigma_m_;
    }
    if (bearing_rad_) {
      const double heading_rad =
          std::atan2(landmark.y_m - map_from_base.y_m, landmark.x_m - map_from_base.x_m);
      bearing_error =
          WrapAngle(map_from_base.yaw_rad + *bearing_rad_ - heading_rad) / bearing_sigma_rad_;
    }
    return range_error * range_error + bearing_error * bearing_error;
  }

  // Whether a disc at `offset` from the robot may hold a landmark within `sigmas` of the sighting,
  // whose bearing points along `direction`.
  bool MayHoldMatch(const Point& offset, double radius_m, const Point& direction,
                    double sigmas) const {
    const double distance_m = Distance({}, offset);
    if (range_m_ && std::abs(distance_m - *range_m_) > radius_m + sigmas * range_sigma_m_) {
      return false;
    }
    if (!bearing_rad_) return true;
    // An arc is longer than the way from its end to the ray through its start.
    const bool ahead = direction.x_m * offset.x_m + direction.y_m * offset.y_m > 0;
    const double off_ray_m =
        ahead ? std::abs(direction.x_m * offset.y_m - direction.y_m * offset.x_m) : distance_m;
    return off_ray_m - radius_m <= (distance_m + radius_m) * sigmas * bearing_sigma_rad_;
  }

  std::optional<double> range_m_;
  std::optional<double> bearing_rad_;
  double range_sigma_m_;
  double bearing_sigma_rad_;
};

BoxTree TreeOfPoints(std::span<const Point> points) {
  std::vector<Region> boxes;
  boxes.reserve(points.size());
  for (const Point& point : points) boxes.push_back({point, point});
  return BoxTree(boxes);
}

}  // namespace

LandmarkModel::Candidates::Candidates(std::vector<Point> places)
    : positions(std::move(places)), tree(TreeOfPoints(positions)) {}

LandmarkModel::LandmarkModel(std::span<const Landmark> landmarks) {
  std::map<std::optional<uint32_t>, std::vector<Point>> positions_by_id;
  for (const Landmark& landmark : landmarks) {
    positions_by_id[std::nullopt].push_back(landmark.position);
    if (landmark.id) positions_by_id[landmark.id].push_back(landmark.position);
  }
  for (auto& [id, positions] : positions_by_id) candidates_by_id_.emplace(id, std::move(positions));
}

const LandmarkModel::Candidates* LandmarkModel::CandidatesFor(const Sighting& sighting) const {
  const auto found = candidates_by_id_.find(sighting.id);
  return found == candidates_by_id_.end() ? nullptr : &found->second;
}

bool LandmarkModel::Knows(const Sighting& sighting) const {
  return CandidatesFor(sighting) != nullptr;
}

void LandmarkModel::AddLogLikelihoods(std::span<const Sighting> sightings,
                                      const v1::LandmarkOptions& options, PoseSpan map_from_base,
                                      float* log_likelihoods) const {
  for (const Sighting& sighting : sightings) {
    const Candidates* candidates = CandidatesFor(sighting);
    if (candidates == nullptr) continue;
    const SightingFit fit(sighting, options);
    const double false_density = options.outlier_probability() * fit.FalseSightingDensity();
    const double floor = false_density / (false_density + 1 - options.outlier_probability());
    // A worse match adds under a thousandth to the floor. Without a floor there is no limit.
    const double limit = -2 * std::log(floor * 1e-3);
    for (size_t i = 0; i < map_from_base.size; ++i) {
      const auto log_fit = static_cast<float>(
          -0.5 * fit.LeastMisfit(map_from_base[i], candidates->positions, candidates->tree, limit));
      log_likelihoods[i] +=
          floor == 0 ? log_fit
                     : std::log(static_cast<float>(floor + (1 - floor) * std::exp(log_fit)));
    }
  }
}

bool LandmarkModel::Explains(const Sighting& sighting, const v1::LandmarkOptions& options,
                             const Pose& map_from_base) const {
  constexpr double kLimit = 3 * 3;
  const Candidates* candidates = CandidatesFor(sighting);
  return candidates != nullptr && SightingFit(sighting, options)
                                          .LeastMisfit(map_from_base, candidates->positions,
                                                       candidates->tree, kLimit) < kLimit;
}

}  // namespace fleetloc
