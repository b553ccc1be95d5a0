#include "server/fleet/lanes.h"

#include <algorithm>

namespace fleetloc::server {
namespace {

// The store takes one call at a time; the others restore filters meanwhile.
constexpr int kStoreThreads = 4;
constexpr int kSpareHeavyThreads = 14;

}  // namespace

Lanes::Lanes(int threads)
    : helpers(threads, Priority::kBackground, "helper"),
      tracking(threads, Priority::kNormal, "tracking"),
      recheck(threads + 1, Priority::kLow, "recheck"),
      search(std::max(1, threads / 2), Priority::kBackground, "search"),
      undecided(threads, Priority::kBackground, "undecided"),
      heavy(threads + kSpareHeavyThreads, Priority::kBackground, "heavy"),
      store(kStoreThreads, Priority::kNormal, "store") {}

void Lanes::ParallelFor(int count, absl::FunctionRef<void(int)> task) const {
  (heavy.OwnsThisThread() ? helpers : SerialExecutor()).ParallelFor(count, task);
}

}  // namespace fleetloc::server
