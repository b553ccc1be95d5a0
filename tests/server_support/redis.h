#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace fleetloc::test {

// A loopback port that was free a moment ago, for programs that cannot pick their own.
int FreePort();

// A real redis-server on loopback, as durable as the deployments make it.
class RedisProcess {
 public:
  explicit RedisProcess(std::vector<std::string> flags = {});

  int port() const { return port_; }
  std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }
  Process& process() { return *process_; }

  // What redis-cli prints.
  std::string Command(std::vector<std::string> words) const;

  void Kill() { process_.reset(); }
  void EraseFiles() const;
  // Calls `meanwhile` before it waits for Redis to be ready.
  void Restart(const std::function<void()>& meanwhile = [] {});

 private:
  TempFolder folder_;
  std::vector<std::string> flags_;
  int port_ = FreePort();
  std::optional<Process> process_;
};

}  // namespace fleetloc::test
