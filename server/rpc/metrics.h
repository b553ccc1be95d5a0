#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "server/fleet/fleet.h"
#include "server/rpc/connections.h"

namespace fleetloc::server {

// Prometheus metrics. No label holds a name, so they give nothing away and stay few. Thread-safe.
class Metrics {
 public:
  Metrics(Fleet& fleet, Connections& connections);
  ~Metrics();

  // Serves /metrics at HOST:PORT.
  absl::Status Expose(const std::string& address);

  void CountCall(const char* method, absl::StatusCode code);
  // For an update that succeeded, in place of CountCall.
  void CountUpdate(std::chrono::duration<double> duration, bool searched);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc::server
