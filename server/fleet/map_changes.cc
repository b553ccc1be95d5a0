#include "server/fleet/map_changes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

namespace fleetloc::server {
namespace {

constexpr float kVoteWeight = 0.25F;
// Four votes in a row reach it.
constexpr float kLeastPersistence = 0.6F;
// One vote for and one against fall below it.
constexpr float kForgetBelow = 0.2F;
// One pass can count as two visits, so three take a second look.
constexpr int kLeastVisits = 3;
// Further out, beams are sparse and a small error of heading moves them by a patch.
constexpr double kVotingRangeM = 8;
// A beam says nothing against the patches just short of its end, which it may be grazing.
constexpr double kEndMarginM = 0.75;
constexpr uint32_t kScansBetweenPurges = 1024;
// With the empty slots of a table that has just doubled, and the old one beside it.
constexpr int64_t kBytesPerPatch = 96;

std::pair<int32_t, int32_t> PatchAt(const Point& in_map) {
  return {static_cast<int64_t>(std::floor(in_map.y_m / MapChanges::kPatchSideM)),
          static_cast<int64_t>(std::floor(in_map.x_m / MapChanges::kPatchSideM))};
}

// A lone beam, or one beside a hit, has more likely clipped a corner than found a wall gone.
bool ShowsAGap(std::span<const ClassifiedBeam> beams, size_t index) {
  const auto passes = [&](size_t i) { return beams[i].beam_class == BeamClass::kThroughWall; };
  return index > 0 && index + 1 < beams.size() && passes(index - 1) && passes(index) &&
         passes(index + 1);
}

}  // namespace

bool MapChanges::Suspicion::confirmed() const {
  return persistence >= kLeastPersistence && std::popcount(visits) >= kLeastVisits;
}

void MapChanges::Add(const Pose& map_from_base, std::span<const ClassifiedBeam> beams,
                     uint64_t visit) {
  // A lost scan matters less than a robot that waits.
  if (!mutex_.TryLock()) return;
  Vote(map_from_base, beams, visit);
  mutex_.Unlock();
}

void MapChanges::Vote(const Pose& map_from_base, std::span<const ClassifiedBeam> beams,
                      uint64_t visit) {
  if (++scan_ % kScansBetweenPurges == 0) {
    for (Patches* patches : {&appeared_, &vanished_}) {
      if (patches->size() < kMaxPatches) continue;
      absl::erase_if(*patches, [](const auto& patch) { return !patch.second.confirmed(); });
    }
  }

  const double cos_yaw = std::cos(map_from_base.yaw_rad);
  const double sin_yaw = std::sin(map_from_base.yaw_rad);
  const auto in_map = [&](const Point& in_base, double scale = 1) {
    return Point{map_from_base.x_m + scale * (cos_yaw * in_base.x_m - sin_yaw * in_base.y_m),
                 map_from_base.y_m + scale * (sin_yaw * in_base.x_m + cos_yaw * in_base.y_m)};
  };
  const auto is_near = [](const Point& in_base) { return Distance({}, in_base) < kVotingRangeM; };

  // The first vote of a scan on a patch stands. Beams that end there go first, because others pass
  // through the rest of a patch that an obstacle only partly fills.
  for (const ClassifiedBeam& beam : beams) {
    if (!is_near(beam.end)) continue;
    if (beam.beam_class == BeamClass::kBlocked) VoteFor(appeared_, in_map(beam.end), visit);
    if (beam.beam_class == BeamClass::kHit) VoteAgainst(vanished_, in_map(beam.end));
  }
  // Near the robot, dozens of beams in a row cross the same patch.
  constexpr auto kMaxSteps = static_cast<size_t>(kVotingRangeM / kPatchSideM);
  std::optional<Patches::key_type> last_at_step[kMaxSteps + 1];
  for (size_t i = 0; i < beams.size(); ++i) {
    const ClassifiedBeam& beam = beams[i];
    if (ShowsAGap(beams, i) && is_near(beam.crossing)) {
      VoteFor(vanished_, in_map(beam.crossing), visit);
    }
    if (appeared_.empty()) continue;
    const double range_m = Distance({}, beam.end);
    const int steps = std::min(range_m - kEndMarginM, kVotingRangeM) / kPatchSideM;
    for (int step = 1; step <= steps; ++step) {
      const Point crossed = in_map(beam.end, step * kPatchSideM / range_m);
      const auto patch = PatchAt(crossed);
      if (std::exchange(last_at_step[step], patch) != patch) VoteAgainst(appeared_, crossed);
    }
  }
}

void MapChanges::VoteFor(Patches& patches, const Point& in_map, uint64_t visit) {
  const auto key = PatchAt(in_map);
  const int64_t bytes = (appeared_.size() + vanished_.size() + 1) * kBytesPerPatch;
  if (!patches.contains(key) && (patches.size() >= kMaxPatches || !memory_.Reserve(bytes).ok())) {
    return;
  }
  Suspicion& patch = patches[key];
  if (std::exchange(patch.last_scan, scan_) == scan_) return;
  patch.persistence += kVoteWeight * (1 - patch.persistence);
  patch.visits |= uint64_t{1} << (visit % 64);
}

void MapChanges::VoteAgainst(Patches& patches, const Point& in_map) const {
  const auto found = patches.find(PatchAt(in_map));
  if (found == patches.end() || std::exchange(found->second.last_scan, scan_) == scan_) return;
  found->second.persistence *= 1 - kVoteWeight;
  if (found->second.persistence < kForgetBelow) patches.erase(found);
}

v1::GetMapChangesResponse MapChanges::Report() const {
  using Patch = v1::GetMapChangesResponse::Patch;
  v1::GetMapChangesResponse report;
  report.set_patch_side_m(kPatchSideM);
  const auto add = [&](const Patches& patches, Patch::Kind kind) {
    for (const auto& [place, suspicion] : patches) {
      if (!suspicion.confirmed()) continue;
      Patch& patch = *report.add_patches();
      patch.set_x_m((place.second + 0.5) * kPatchSideM);
      patch.set_y_m((place.first + 0.5) * kPatchSideM);
      patch.set_kind(kind);
      patch.set_persistence(suspicion.persistence);
    }
  };
  {
    const MutexLock lock(mutex_);
    add(appeared_, Patch::KIND_APPEARED);
    add(vanished_, Patch::KIND_VANISHED);
  }
  std::sort(report.mutable_patches()->pointer_begin(), report.mutable_patches()->pointer_end(),
            [](const Patch* a, const Patch* b) {
              return std::pair(a->y_m(), a->x_m()) < std::pair(b->y_m(), b->x_m());
            });
  return report;
}

}  // namespace fleetloc::server
