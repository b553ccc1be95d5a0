#include "server/fleet/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace fleetloc::server {
namespace {

constexpr int64_t kCallAllowanceBytes = 32 << 20;
constexpr int64_t kLargestUsualCallBytes = 1 << 20;

int UsableCores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof(cores), &cores);
  return CPU_COUNT(&cores);
}

// A container may use less than the machine has. Its limit reads "max" if there is none.
int64_t UsableMemoryBytes() {
  const int64_t machine = int64_t{sysconf(_SC_PHYS_PAGES)} * getpagesize();
  int64_t container = 0;
  std::ifstream("/sys/fs/cgroup/memory.max") >> container;
  return container > 0 ? std::min(container, machine) : machine;
}

int ThreadCount(int threads) { return threads == 0 ? UsableCores() : threads; }

FleetSettings WithMachineDefaults(FleetSettings settings, int threads) {
  if (settings.max_memory_mb != 0) return settings;
  // What the process may use beyond its limit, as docs/operations.md states it.
  const int64_t uncharged_mb = 256 + 16 * ThreadCount(threads);
  const int64_t usable_mb = UsableMemoryBytes() >> 20;
  settings.max_memory_mb = std::clamp(usable_mb - uncharged_mb, usable_mb / 4, usable_mb / 4 * 3);
  return settings;
}

}  // namespace

std::string AtLimit(int64_t limit, const char* what) {
  return absl::StrCat("the server is at its limit of ", limit, " ", what, " (--max-",
                      absl::StrReplaceAll(what, {{" ", "-"}}), ")");
}

Resources::Resources(int threads, const FleetSettings& fleet_settings,
                     std::unique_ptr<Store> opened_store)
    : settings(WithMachineDefaults(fleet_settings, threads)),
      store(std::move(opened_store)),
      changes(*store),
      memory_bytes(settings.max_memory_mb << 20,
                   absl::StrCat("this would take the server past its memory limit of ",
                                settings.max_memory_mb, " MB (--max-memory-mb)")),
      call_allowance_bytes(kCallAllowanceBytes),
      sessions(settings.max_sessions, AtLimit(settings.max_sessions, "sessions")),
      watchers(settings.max_watchers, AtLimit(settings.max_watchers, "watchers")),
      queued_calls(settings.max_queued_calls, AtLimit(settings.max_queued_calls, "queued calls")),
      lanes(ThreadCount(threads)) {}

absl::StatusOr<Lease> Resources::Borrow(Quota& allowance, int64_t bytes) {
  absl::StatusOr<Lease> lease = Lease::Take(allowance, bytes);
  if (lease.ok()) return lease;
  return Lease::Take(memory_bytes, bytes, Need::kExtra);
}

absl::StatusOr<Lease> Resources::Borrow(int64_t bytes) {
  if (bytes <= kLargestUsualCallBytes) return Borrow(call_allowance_bytes, bytes);
  return Lease::Take(memory_bytes, bytes, Need::kExtra);
}

}  // namespace fleetloc::server
