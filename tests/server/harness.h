#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "client/sdk/client.h"
#include "tests/server_support/office_robot.h"
#include "tests/support/process.h"

namespace fleetloc::test {

// Whether FLEETLOC_SOAK asks for the long runs and their time limits.
bool IsSoak();

double SecondsSince(std::chrono::steady_clock::time_point start);

// Runs `fleetloc-server` to its end.
Outcome FleetlocServer(std::vector<std::string> arguments);

client::Client ClientOf(const client::Connection& connection);
client::Client ClientOf(const ServerProcess& server);

// A credentials folder with a token for the operator "admin", the viewer "guest" and the robot
// "amr".
class Credentials {
 public:
  Credentials();

  std::string folder() const { return folder_.path(); }
  const std::string& token(const std::string& name) const { return tokens_.at(name); }
  client::Connection As(const std::string& name, const std::string& address) const;

 private:
  TempFolder folder_;
  std::map<std::string, std::string> tokens_;
};

// Robots that drive through the office in real time, each with a connection of its own. They reset
// once, and drive on whether or not an update gets through.
class Traffic {
 public:
  struct Record {
    // Replies in a row that were not a right pose in the state `tracking`.
    int longest_untracked_run = 0;
    // Between two replies that were.
    double longest_gap_s = 0;
    // The first error that was not the link's.
    absl::Status refusal;
  };

  // The office must be loaded. Returns once all are tracked.
  Traffic(const client::Connection& connection, int robots);

  // Waits until every robot has been tracked on a few more scans.
  [[nodiscard]] bool AllAreTracked() const;

  // The worst of any robot so far.
  Record record() const;

 private:
  void Drive(const std::stop_token& stop, const client::Connection& connection, int number);

  std::vector<std::atomic<int>> tracked_scans_;
  mutable std::mutex mutex_;
  Record record_;
  std::vector<std::jthread> threads_;
};

}  // namespace fleetloc::test
