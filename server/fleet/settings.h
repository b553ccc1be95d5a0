#pragma once

#include <cstdint>

namespace fleetloc::server {

// How much a server takes on, and how it looks after its sessions. docs/operations.md explains
// each.
struct FleetSettings {
  int64_t recorder_bytes() const { return int64_t{recorder_kb} << 10; }

  // Zero: up to three quarters of the machine's or the container's memory.
  int64_t max_memory_mb = 0;
  int64_t max_map_cells = 200'000'000;
  int max_maps = 1000;
  int max_sessions = 10'000;
  int max_particles = 1'000'000;
  int max_watchers = 256;
  int max_queued_calls = 20'000;
  // For each session. Zero: no flight recorder.
  int recorder_kb = 2048;
  double checkpoint_interval_s = 1;
  double idle_timeout_s = 3600;
  // Zero: never.
  double expire_after_s = 30 * 24 * 3600;
  // Of each name, with the present one.
  int kept_map_versions = 30;
  bool gather_evidence = true;
  // Zero: only when an operator asks.
  double publish_interval_s = 0;
};

}  // namespace fleetloc::server
