#include "core/registration/recent_surfaces.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/registration/match_cost.h"

namespace fleetloc {
namespace {

constexpr float kCellM = 0.2F;
constexpr uint32_t kSlotCount = 1 << 14;
// Cells that share a slot lie over 20 m apart, and not along an axis.
constexpr uint32_t kSlotsPerRow = 141;

// A patch this near a surfel's surface shows it again.
constexpr float kSameSurfaceM = 0.07F;
// A surfel is the mean of this many sightings at most, so it follows the frame's drift.
constexpr int kMostSightings = 6;
// What one view alone has shown may be a person: it counts this much, and is kept for few views.
constexpr float kUnconfirmedWeight = 0.3F;
constexpr int kUnconfirmedViews = 3;
constexpr int kRememberedViews = 20;

constexpr double kSurfelSigmaM = 0.025;
constexpr double kAlignmentReachM = 0.15;
// Odometry and scan are never taken at quite the same instant.
constexpr double kJitterM = 0.02;
constexpr double kJitterRad = 0.015;

uint32_t SlotAt(float x_m, float y_m) {
  // Keeps the conversion, which rounds toward zero, on positive numbers.
  constexpr float kOffsetCells = 1 << 15;
  const auto cell = [](float m) { return static_cast<int>(m * (1 / kCellM) + kOffsetCells); };
  return (cell(x_m) + kSlotsPerRow * cell(y_m)) % kSlotCount;
}

// A patch in the local frame.
struct Placed {
  float x_m, y_m, normal_x, normal_y;
};

// The two faces of a thin wall must not be taken for one.
bool FacesAway(const Placed& patch, const RecentSurfaces::Surfel& surfel) {
  return patch.normal_x * surfel.normal_x + patch.normal_y * surfel.normal_y < -50;
}

RecentSurfaces::Surfel SurfelOf(const Placed& patch, uint16_t view) {
  return {patch.x_m,
          patch.y_m,
          1,
          view,
          static_cast<int8_t>(100 * patch.normal_x),
          static_cast<int8_t>(100 * patch.normal_y)};
}

class Placement {
 public:
  explicit Placement(const Pose& pose)
      : x_m_(Bounded(pose.x_m)),
        y_m_(Bounded(pose.y_m)),
        cos_(std::cos(Bounded(pose.yaw_rad))),
        sin_(std::sin(Bounded(pose.yaw_rad))) {}

  Placed operator()(const Patches& patches, size_t i) const {
    return {x_m_ + cos_ * patches.x_m[i] - sin_ * patches.y_m[i],
            y_m_ + sin_ * patches.x_m[i] + cos_ * patches.y_m[i],
            cos_ * patches.normal_x[i] - sin_ * patches.normal_y[i],
            sin_ * patches.normal_x[i] + cos_ * patches.normal_y[i]};
  }

 private:
  // A descent that has gone astray must not take a cell's number out of range.
  static float Bounded(double value) {
    return std::abs(value) < 2 * RecentSurfaces::kReachM ? value : 0;
  }

  float x_m_, y_m_, cos_, sin_;
};

}  // namespace

// Some patches of a view, each with its nearest surfel.
class RecentSurfaces::Matches {
 public:
  Matches(const RecentSurfaces& surfaces, const Patches& patches) : surfaces_(surfaces) {
    matched_.size = std::min(patches.size, MatchedPatches::kCapacity);
    for (size_t k = 0; k < matched_.size; ++k) {
      const size_t i = SpreadIndex(k, matched_.size, patches.size);
      matched_.x_m[k] = patches.x_m[i];
      matched_.y_m[k] = patches.y_m[i];
      matched_.normal_x[k] = patches.normal_x[i];
      matched_.normal_y[k] = patches.normal_y[i];
      matched_.weights[k] = patches.weights[i];
      weight_ += patches.weights[i];
    }
  }

  double weight() const { return weight_; }

  PatchCost CostAt(const Pose& pose, double scale_m) {
    // A smaller move changes few matches.
    if (!Within(pose, matched_at_, kCellM / 4, 0.01)) Match(pose);
    return CostOfMatches(matched_, pose, scale_m);
  }

 private:
  void Match(const Pose& pose) {
    matched_at_ = pose;
    const Placement place(pose);
    const Patches patches{matched_.size, matched_.x_m, matched_.y_m, matched_.normal_x,
                          matched_.normal_y};
    for (size_t k = 0; k < patches.size; ++k) {
      const Placed patch = place(patches, k);
      const uint16_t nearest = surfaces_.Nearest(patch.x_m, patch.y_m);
      const Surfel& surfel = surfaces_.surfels_[nearest];
      const bool confirmed = surfel.sightings > 1 || surfaces_.view_count_ == 1;
      const bool matches = nearest != 0 && !FacesAway(patch, surfel);
      matched_.surface_x_m[k] = surfel.x_m;
      matched_.surface_y_m[k] = surfel.y_m;
      matched_.reliability[k] = (confirmed ? 1 : kUnconfirmedWeight) * matches;
    }
  }

  const RecentSurfaces& surfaces_;
  MatchedPatches matched_;
  double weight_ = 0;
  Pose matched_at_{INFINITY, 0, 0};
};

RecentSurfaces::RecentSurfaces(std::span<const Surfel> surfels, uint32_t view_count)
    : view_count_(view_count) {
  surfels_.insert(surfels_.end(), surfels.begin(), surfels.end());
  Index();
}

void RecentSurfaces::Index() {
  slots_.assign(kSlotCount, 0);
  for (size_t i = 1; i < surfels_.size(); ++i) slots_[SlotAt(surfels_[i].x_m, surfels_[i].y_m)] = i;
}

inline uint16_t RecentSurfaces::Nearest(float x_m, float y_m) const {
  // The leading bits of the squared distance above the index, so that a minimum needs no branch.
  constexpr uint32_t kIndexBits = 0xFFF;
  static_assert(kCapacity <= kIndexBits);
  uint32_t least = std::bit_cast<uint32_t>(4 * kCellM * kCellM) & ~kIndexBits;
  const uint32_t corner = SlotAt(x_m, y_m) - kSlotsPerRow - 1;
  for (uint32_t row = 0; row < 3; ++row) {
    for (uint32_t column = 0; column < 3; ++column) {
      const uint16_t i = slots_[(corner + row * kSlotsPerRow + column) % kSlotCount];
      const float dx = surfels_[i].x_m - x_m;
      const float dy = surfels_[i].y_m - y_m;
      least = std::min(least, (std::bit_cast<uint32_t>(dx * dx + dy * dy) & ~kIndexBits) | i);
    }
  }
  return least & kIndexBits;
}

Alignment RecentSurfaces::Align(const Patches& patches, const GaussianPose& prior) const {
  Matches matches(*this, patches);
  const auto cost = [&](const Pose& pose, double scale_m) { return matches.CostAt(pose, scale_m); };
  return Descend({.cost = cost,
                  .weight = matches.weight(),
                  .sigma_m = kSurfelSigmaM,
                  .reach_m = kAlignmentReachM,
                  .slack = Covariance::FromSigmas(kJitterM, kJitterRad)},
                 prior, prior.mean);
}

void RecentSurfaces::Forget(size_t needed_room) {
  const bool full = surfels().size() + needed_room > kCapacity;
  if (!full && view_count_ % kUnconfirmedViews != 0) return;
  const auto is_stale = [&](const Surfel& surfel) {
    const uint16_t age = view_count_ - surfel.last_view;
    return age >= (full ? 1 : surfel.sightings > 1 ? kRememberedViews : kUnconfirmedViews - 1);
  };
  surfels_.erase(std::remove_if(surfels_.begin() + 1, surfels_.end(), is_stale), surfels_.end());
  Index();
}

size_t RecentSurfaces::Add(const Patches& patches, const Pose& local_from_base) {
  Forget(patches.size / 2);
  const uint16_t view = ++view_count_;
  const Placement place(local_from_base);
  size_t familiar = 0;
  for (size_t i = 0; i < patches.size; ++i) {
    const Placed patch = place(patches, i);
    uint16_t nearest = Nearest(patch.x_m, patch.y_m);
    if (FacesAway(patch, surfels_[nearest])) nearest = 0;
    Surfel& surfel = surfels_[nearest];
    const float dx = patch.x_m - surfel.x_m;
    const float dy = patch.y_m - surfel.y_m;
    const float miss_m = patch.normal_x * dx + patch.normal_y * dy;
    familiar += nearest != 0 && (surfel.sightings > 1 || surfel.last_view != view);

    if (dx * dx + dy * dy < kCellM * kCellM / 2 && std::abs(miss_m) < kSameSurfaceM) {
      if (std::exchange(surfel.last_view, view) == view) continue;
      if (surfel.normal_x == 0 && surfel.normal_y == 0) {
        surfel.normal_x = SurfelOf(patch, view).normal_x;
        surfel.normal_y = SurfelOf(patch, view).normal_y;
      }
      surfel.sightings = std::min(surfel.sightings + 1, kMostSightings);
      const float x_m = surfel.x_m + miss_m * patch.normal_x / surfel.sightings;
      const float y_m = surfel.y_m + miss_m * patch.normal_y / surfel.sightings;
      if (slots_[SlotAt(x_m, y_m)] != nearest) continue;
      surfel.x_m = x_m;
      surfel.y_m = y_m;
      continue;
    }
    uint16_t& slot = slots_[SlotAt(patch.x_m, patch.y_m)];
    if (slot == 0 && surfels().size() < kCapacity) {
      slot = surfels_.size();
      surfels_.push_back(SurfelOf(patch, view));
    } else if (slot != 0 && static_cast<uint16_t>(view - surfels_[slot].last_view) > 1) {
      surfels_[slot] = SurfelOf(patch, view);
    }
  }
  return familiar;
}

size_t RecentSurfaces::MemoryBytes() const {
  return surfels_.capacity() * sizeof(Surfel) + slots_.capacity() * sizeof(uint16_t);
}

}  // namespace fleetloc
