#pragma once

#include <string>

#include "server/fleet/settings.h"

namespace fleetloc::server {

// The defaults suit an embedded server: no listener and no files.
struct Config {
  // HOST:PORT; port 0 takes a free one. Empty: in-process calls only.
  std::string listen;
  // The folder of the SQLite store. Without it and `redis`, state ends with the process.
  std::string state;
  // redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], for replicas that share their state.
  std::string redis;
  // Accepts a Redis that shows no way of keeping its data.
  bool trust_redis = false;
  // Threads that localize. Zero: one for each core.
  int threads = 0;
  // A folder with a certificate, its key and tokens. It turns TLS and roles on.
  std::string credentials;
  // Allows listening off loopback without credentials.
  bool insecure = false;
  // HOST:PORT for Prometheus. Empty: none.
  std::string metrics;
  int max_message_mb = 32;
  FleetSettings fleet;
};

}  // namespace fleetloc::server
