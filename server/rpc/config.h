#pragma once

#include <string>

namespace fleetloc::server {

// The defaults suit an embedded server: no listener, no files and no log.
struct Config {
  // HOST:PORT; port 0 takes a free one. Empty: in-process calls only.
  std::string listen;
  // The folder of the SQLite store. Without it and `redis`, state ends with the process.
  std::string state;
  // redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], for replicas that share their state.
  std::string redis;
  // Threads that localize. Zero: one for each core.
  int threads = 0;
};

}  // namespace fleetloc::server
