#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sdk/connection.h"
#include "client/sim/world.h"
#include "fleetloc/v1/options.pb.h"

// Drives simulated robots at a server, each with a connection of its own.
namespace fleetloc::load {

struct Config {
  int robots = 100;
  // Further robots, each of which is declared carried once a second and so keeps searching.
  int searchers = 0;
  // Streams of a robot's belief with particles and scan, as a dashboard asks for them.
  int watchers = 0;
  double rate_hz = 10;
  double duration_s = 10;
  int beams = 720;
  uint64_t seed = 0;
  v1::Options options;
  // A loaded map of the world.
  std::string map;
  // Sessions are called PREFIX-0, PREFIX-1 and so on. They are deleted at the end.
  std::string session_prefix;
};

// Of the tracking robots' updates, unless the name says otherwise.
struct Result {
  double duration_s = 0;
  std::vector<double> latencies_s;
  std::vector<double> errors_m;
  // Scans that were never sent, because the reply to the one before was still awaited, or because
  // the sender was a whole period late.
  size_t skipped = 0;
  size_t not_tracking = 0;
  std::vector<double> search_latencies_s;
  size_t beliefs_watched = 0;
  // Of any call. None is retried.
  size_t failures = 0;
  absl::Status first_failure;
};

// Starts all sessions, and only then the clock. Calls `on_progress` on the caller's thread with the
// share of the duration that has passed. A stop ends the run early, with its result so far.
absl::StatusOr<Result> Run(const client::Connection& connection, const sim::World& world,
                           const Config& config, const std::stop_token& stop,
                           const std::function<void(double)>& on_progress);

}  // namespace fleetloc::load
