#include "server/fleet/evidence_keeper.h"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/fleet/evidence_rows.h"

namespace fleetloc::server {
namespace {

// Each round reads and writes a block once, however many robots have passed it.
constexpr std::chrono::seconds kRoundPause(3);
// For what a replica that died has left of a deleted name.
constexpr std::chrono::minutes kSweepPause(10);
// Of the testimonies that are stored together.
constexpr int64_t kBatchBytes = 16 << 20;

auto NameOfPass(const QueuedPass& queued) {
  return std::tie(queued.floor.name(), queued.floor.lineage());
}

}  // namespace

EvidenceKeeper::EvidenceKeeper(Resources& resources, MapCatalog& maps)
    : resources_(resources), maps_(maps), thread_(Repeat(kRoundPause, [this] { Tick(); })) {}

EvidenceKeeper::~EvidenceKeeper() {
  thread_ = {};
  Flush();
}

void EvidenceKeeper::Tick() {
  Flush();
  if (!sweep_is_due_.exchange(false) && Clock::now() - swept_at_ < kSweepPause) return;
  swept_at_ = Clock::now();
  EvidenceRows::EraseUnnamed(*resources_.store, maps_.shelf()).IgnoreError();
}

void EvidenceKeeper::Flush() {
  const MutexLock lock(mutex_);
  if (resources_.passes.empty() || !resources_.store->reachable()) return;
  absl::Status status;
  resources_.lanes.heavy.Run([&] { status = StoreAll(resources_.passes.TakeAll()); });
  if (std::exchange(is_failing_, !status.ok()) || status.ok()) return;
  Log(LogLevel::kWarning, "evidence of map changes is being dropped",
      {{"error", status.message()}});
}

absl::Status EvidenceKeeper::StoreAll(std::vector<QueuedPass> passes) {
  std::ranges::stable_sort(passes, {}, NameOfPass);
  absl::Status failure;
  for (auto first = passes.begin(); first != passes.end();) {
    const auto last =
        std::ranges::upper_bound(first, passes.end(), NameOfPass(*first), {}, NameOfPass);
    std::span<QueuedPass> rest(first, last);
    const auto present = maps_.Present(first->floor.name(), first->floor.lineage());
    first = last;
    if (!present || !present->loaded->prepared->cell_layers().grid) continue;
    absl::Status status;
    while (status.ok() && !rest.empty()) status = StoreSome(rest, *present->loaded);
    // A second try could count a pass twice in the blocks that the first one has reached.
    resources_.passes.CountDropped(rest.size());
    failure.Update(status);
  }
  return failure;
}

absl::Status EvidenceKeeper::StoreSome(std::span<QueuedPass>& passes, const LoadedMap& present) {
  const MapLayers& map = present.prepared->cell_layers();
  const Lattice lattice(map.grid->layout);
  Lease memory(resources_.memory_bytes, Need::kExtra);
  std::vector<Testimony> testimonies;
  std::set<std::string> robots;
  int64_t held_bytes = 0;
  for (const QueuedPass& queued : passes) {
    if (held_bytes >= kBatchBytes) break;
    if (absl::Status room = memory.Reserve(held_bytes + Testimony::kPeakBytes); !room.ok()) {
      if (testimonies.empty()) return room;
      break;
    }
    held_bytes += testimonies.emplace_back(queued.pass, lattice, queued.session).MemoryBytes();
    robots.insert(queued.session);
  }
  memory.Settle(held_bytes);
  const stored::Floor& floor = passes.front().floor;
  FLEETLOC_RETURN_IF_ERROR(
      EvidenceRows(floor.name(), floor.lineage(), map, resources_).Add(testimonies, robots));
  passes = passes.subspan(testimonies.size());
  return absl::OkStatus();
}

}  // namespace fleetloc::server
