#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/sensor/beam_class.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/base/mutex.h"
#include "server/base/quota.h"

namespace fleetloc::server {

// Finds where a map is out of date, from the scans of robots that know where they are.
//
// Each scan votes once on each patch of floor that it sees: for a change if a beam disagrees with
// the map there, else against. A patch is reported when most recent votes are for it and they come
// from several visits. People fail both tests: they are gone when the next robot looks. Only
// patches under suspicion take memory.
//
// Thread-safe.
class MapChanges {
 public:
  static constexpr double kPatchSideM = 0.25;
  static constexpr size_t kMaxPatches = 100'000;

  // No further patch comes under suspicion while `memory_bytes` has no room for it.
  explicit MapChanges(Quota& memory_bytes) : memory_(memory_bytes, Need::kExtra) {}

  // A number for the scans of one robot passing once.
  uint64_t NewVisit() { return ++visits_; }

  void Add(const Pose& map_from_base, std::span<const ClassifiedBeam> beams, uint64_t visit);

  // Ordered by y and then x.
  v1::GetMapChangesResponse Report() const;

 private:
  struct Suspicion {
    // A running average of the votes.
    float persistence = 0;
    uint32_t last_scan = 0;
    // One bit for each visit that voted for it, by its number modulo 64.
    uint64_t visits = 0;

    bool confirmed() const;
  };
  // By row and column.
  using Patches = absl::flat_hash_map<std::pair<int32_t, int32_t>, Suspicion>;

  void Vote(const Pose& map_from_base, std::span<const ClassifiedBeam> beams, uint64_t visit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void VoteFor(Patches& patches, const Point& in_map, uint64_t visit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void VoteAgainst(Patches& patches, const Point& in_map) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<uint64_t> visits_ = 0;
  mutable Mutex mutex_;
  Lease memory_ ABSL_GUARDED_BY(mutex_);
  Patches appeared_ ABSL_GUARDED_BY(mutex_);
  Patches vanished_ ABSL_GUARDED_BY(mutex_);
  uint32_t scan_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace fleetloc::server
