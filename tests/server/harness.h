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
#include "grpcpp/channel.h"
#include "tests/server_support/office_robot.h"
#include "tests/server_support/redis.h"
#include "tests/support/process.h"

namespace fleetloc::test {

// Whether FLEETLOC_SOAK asks for the long runs and their time limits.
bool IsSoak();

double SecondsSince(std::chrono::steady_clock::time_point start);

void Pause(double seconds);

template <typename Request>
Request ForSession(const std::string& session) {
  Request request;
  request.set_session(session);
  return request;
}

// Runs `fleetloc-server` to its end.
Outcome FleetlocServer(std::vector<std::string> arguments);

client::Client ClientOf(const client::Connection& connection);
client::Client ClientOf(const ServerProcess& server);

// Resets the robot's session and gives it the epoch.
void Start(const client::Client& client, OfficeRobot& robot, const v1::ResetRequest& request);
void Start(const client::Client& client, OfficeRobot& robot);
// Returns the last estimate.
v1::Estimate DriveOn(const client::Client& client, OfficeRobot& robot, int scans);

// A hall with rows of racks that all look alike, and a tour along its first aisle.
sim::World RackHall(double width_m, double height_m);
v1::Map MapOf(const sim::World& world, double resolution_m = 0.1);

// A server's metrics on a free port.
class MetricsPort {
 public:
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  std::string Scrape() const;
  // Of a sample such as `fleetloc_store_reachable`, with its labels.
  double Value(const std::string& sample) const;
  double QuotaUsed(const std::string& quota) const;

 private:
  int port_ = FreePort();
};

// Holds the most that a server with `--threads 2` has ever had resident against what the docs
// promise. A sanitizer's own memory makes that meaningless.
void ExpectMemoryWithin(int max_memory_mb, ServerProcess& server);

// A credentials folder with a token for the operator "admin", the viewer "guest", the robot "amr"
// and robots that are named by the numbers from 0.
class Credentials {
 public:
  explicit Credentials(int numbered_robots = 0);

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
