#include "core/sensor/landmark_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/sensor/sighting_fit.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// A false sighting is equally likely at any bearing and at any range up to this.
constexpr double kFalseSightingSpanM = 10;

// Poses that share one shortlist of landmarks.
constexpr size_t kPosesPerShortlist = 512;
// Beyond this, searching the tree for each pose is quicker than trying the whole list.
constexpr size_t kMaxShortlist = 96;

SightingFit FitOf(const Sighting& sighting, const v1::LandmarkOptions& options) {
  return {.range_m = sighting.range_m,
          .bearing_rad = sighting.bearing_rad,
          .range_sigma_m = options.range_sigma_m() +
                           options.range_sigma_fraction() * sighting.range_m.value_or(0),
          .bearing_sigma_rad = options.bearing_sigma_rad()};
}

// The likelihood of a sighting that fits no landmark, over that of a perfect one.
double FloorOf(const SightingFit& fit, double outlier_probability) {
  const double root_turn = std::sqrt(2 * std::numbers::pi);
  const double density =
      outlier_probability *
      (fit.range_m ? std::min(1.0, root_turn * fit.range_sigma_m / kFalseSightingSpanM) : 1) *
      (fit.bearing_rad ? std::min(1.0, fit.bearing_sigma_rad / root_turn) : 1);
  return density / (density + 1 - outlier_probability);
}

Region BoxAround(PoseSpan poses) {
  const auto [min_x, max_x] = std::ranges::minmax(std::span(poses.x_m, poses.size));
  const auto [min_y, max_y] = std::ranges::minmax(std::span(poses.y_m, poses.size));
  const Point& origin = poses.origin;
  return {{origin.x_m + min_x, origin.y_m + min_y}, {origin.x_m + max_x, origin.y_m + max_y}};
}

// Tries the few landmarks that are at about the right range from the poses, if they are few.
void FindMisfits(const SightingFit& fit, PoseSpan poses, std::span<const Point> landmarks,
                 const BoxTree& tree, double limit, float* misfits) {
  constexpr size_t kTooFewToSift = 4;
  if (landmarks.size() <= kTooFewToSift) return fit.LeastMisfits(poses, landmarks, limit, misfits);

  const Region cloud = BoxAround(poses);
  const auto may_fit = [&](const Point& min, const Point& max) {
    return fit.RangeMayFit(Distance(Midpoint(cloud.min, cloud.max), Midpoint(min, max)),
                           (Distance(cloud.min, cloud.max) + Distance(min, max)) / 2,
                           std::sqrt(limit));
  };
  absl::InlinedVector<Point, kMaxShortlist> shortlist;
  tree.Query(
      cloud.min,
      [&](const Point& min, const Point& max) {
        return shortlist.size() <= kMaxShortlist && may_fit(min, max);
      },
      [&](uint32_t i) {
        if (may_fit(landmarks[i], landmarks[i])) shortlist.push_back(landmarks[i]);
      });
  if (shortlist.size() <= kMaxShortlist) return fit.LeastMisfits(poses, shortlist, limit, misfits);
  for (size_t i = 0; i < poses.size; ++i) {
    misfits[i] = fit.LeastMisfit(poses[i], landmarks, tree, limit);
  }
}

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

std::span<const Point> LandmarkModel::positions() const {
  const Candidates* all = CandidatesFor({});
  return all == nullptr ? std::span<const Point>() : all->positions;
}

void LandmarkModel::VisitAround(const Point& centre, double min_m, double max_m,
                                absl::FunctionRef<bool(const Point&)> visit) const {
  const Candidates* all = CandidatesFor({});
  if (all == nullptr) return;
  bool goes_on = true;
  const auto may_hold = [&](const Point& min, const Point& max) {
    const double distance_m = Distance(centre, Midpoint(min, max));
    const double radius_m = Distance(min, max) / 2;
    return goes_on && distance_m + radius_m >= min_m && distance_m - radius_m <= max_m;
  };
  all->tree.Query(centre, may_hold, [&](uint32_t i) {
    if (may_hold(all->positions[i], all->positions[i])) goes_on = visit(all->positions[i]);
  });
}

void LandmarkModel::AddLogLikelihoods(std::span<const Sighting> sightings,
                                      const v1::LandmarkOptions& options, PoseSpan map_from_base,
                                      float* log_likelihoods) const {
  for (const Sighting& sighting : sightings) {
    const Candidates* candidates = CandidatesFor(sighting);
    if (candidates == nullptr) continue;
    const SightingFit fit = FitOf(sighting, options);
    const double floor = FloorOf(fit, options.outlier_probability());
    // A worse match adds under a thousandth to the floor. Without a floor there is no limit.
    const double limit = -2 * std::log(floor * 1e-3);
    for (size_t first = 0; first < map_from_base.size; first += kPosesPerShortlist) {
      const PoseSpan poses =
          map_from_base.Slice(first, std::min(kPosesPerShortlist, map_from_base.size - first));
      float misfits[kPosesPerShortlist] = {};
      FindMisfits(fit, poses, candidates->positions, candidates->tree, limit, misfits);
      AddFlooredLogFits(misfits, poses.size, floor, log_likelihoods + first);
    }
  }
}

bool LandmarkModel::Explains(const Sighting& sighting, const v1::LandmarkOptions& options,
                             const Pose& map_from_base) const {
  constexpr double kLimit = 3 * 3;
  const Candidates* candidates = CandidatesFor(sighting);
  return candidates != nullptr && FitOf(sighting, options)
                                          .LeastMisfit(map_from_base, candidates->positions,
                                                       candidates->tree, kLimit) < kLimit;
}

}  // namespace fleetloc
