#include "tests/server/harness.h"

#include <httplib.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "client/scenarios/messages.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

// These tests speak TLS too; see PrepareProcessForGrpc.
[[gnu::constructor]] void KeepOpenSslWholeAtExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

}  // namespace

bool IsSoak() { return std::getenv("FLEETLOC_SOAK") != nullptr; }

double SecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Outcome FleetlocServer(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), Program("fleetloc-server"));
  return Process(std::move(arguments)).Wait();
}

client::Client ClientOf(const client::Connection& connection) {
  return Must(client::Client::Connect(connection));
}

client::Client ClientOf(const ServerProcess& server) {
  return ClientOf({.address = server.address()});
}

void Pause(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

void Start(const client::Client& client, OfficeRobot& robot, const v1::ResetRequest& request) {
  robot.set_epoch(Must(client.Reset(request)).epoch());
}

void Start(const client::Client& client, OfficeRobot& robot) {
  Start(client, robot, robot.ResetRequest());
}

v1::Estimate DriveOn(const client::Client& client, OfficeRobot& robot, int scans) {
  v1::Estimate estimate;
  for (int i = 0; i < scans; ++i) estimate = Must(client.Update(robot.NextUpdate())).estimate();
  return estimate;
}

sim::World RackHall(double width_m, double height_m) {
  sim::World hall{.building = FloorPlan{Rectangle({0, 0}, {width_m, height_m})},
                  .bounds = {{0, 0}, {width_m, height_m}},
                  .tour = {{5, 6.7}, {width_m - 5, 6.7}}};
  for (int row = 0; 4.2 * row + 9 < height_m; ++row) {
    for (int column = 0; 34 * column + 38 < width_m; ++column) {
      const Point corner{4.0 + 34 * column, 4 + 4.2 * row};
      hall.racks.push_back(Rectangle(corner, {corner.x_m + 30, corner.y_m + 1.2}));
    }
  }
  return hall;
}

v1::Map MapOf(const sim::World& world, double resolution_m) {
  return sim::ToMap(sim::GridMapOf(world, resolution_m));
}

std::string MetricsPort::Scrape() const {
  return httplib::Client("127.0.0.1", port_).Get("/metrics").value().body;
}

double MetricsPort::Value(const std::string& sample) const {
  const std::string all = Scrape();
  const size_t found = all.find("\n" + sample + " ");
  return found == std::string::npos ? 0 : std::stod(all.substr(found + sample.size() + 2));
}

double MetricsPort::QuotaUsed(const std::string& quota) const {
  return Value("fleetloc_quota_used{quota=\"" + quota + "\"}");
}

void ExpectMemoryWithin([[maybe_unused]] int max_memory_mb, ServerProcess& server) {
  ASSERT_TRUE(server.process().running()) << server.process().err();
#ifndef __SANITIZE_ADDRESS__
  const std::string status = Slurp("/proc/" + std::to_string(server.process().pid()) + "/status");
  const double peak_mb = std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
  std::cout << "peak resident memory: " << peak_mb << " MB, with a limit of " << max_memory_mb
            << '\n';
  EXPECT_LT(peak_mb, max_memory_mb + 256 + 2 * 16);
#endif
}

Credentials::Credentials(int numbered_robots) {
  std::vector<std::string> command = {"credentials", "create", folder(),  "--operator", "admin",
                                      "--viewer",    "guest",  "--robot", "amr"};
  for (int i = 0; i < numbered_robots; ++i) command.push_back(std::to_string(i));
  std::istringstream lines(FleetlocServer(command).out);
  for (std::string token, role, name; lines >> token >> role >> name;) tokens_[name] = token;
}

client::Connection Credentials::As(const std::string& name, const std::string& address) const {
  return {.address = address, .ca_pem = Slurp(folder_ / "server.crt"), .token = token(name)};
}

Traffic::Traffic(const client::Connection& connection, int robots) : tracked_scans_(robots) {
  for (int number = 0; number < robots; ++number) {
    threads_.emplace_back([this, connection, number](const std::stop_token& stop) {
      Drive(stop, connection, number);
    });
  }
  EXPECT_TRUE(AllAreTracked());
}

bool Traffic::AllAreTracked() const {
  const std::vector<int> before(tracked_scans_.begin(), tracked_scans_.end());
  const auto has_advanced = [](int now, int then) { return now >= then + 3; };
  return Eventually([&] {
           return !record().refusal.ok() ||
                  std::ranges::equal(tracked_scans_, before, has_advanced);
         }) &&
         record().refusal.ok();
}

Traffic::Record Traffic::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

void Traffic::Drive(const std::stop_token& stop, const client::Connection& connection, int number) {
  using std::chrono::milliseconds;
  using Clock = std::chrono::steady_clock;
  OfficeRobot robot("robot " + std::to_string(number), number);
  const client::Client patient = ClientOf(connection).WithStop(stop);
  const auto reset = patient.Reset(robot.ResetRequest());
  if (reset.ok()) robot.set_epoch(reset->epoch());
  const client::Client hasty = patient.WithPatience({milliseconds(1000), milliseconds(0)});

  int untracked_run = 0;
  Clock::time_point next_scan = Clock::now();
  Clock::time_point last_tracked = next_scan;
  while (!stop.stop_requested()) {
    std::this_thread::sleep_until(next_scan);
    v1::UpdateRequest newest;
    for (; next_scan <= Clock::now(); next_scan += milliseconds(100)) newest = robot.NextUpdate();
    const auto reply = hasty.Update(newest);
    if (stop.stop_requested() || client::IsTransient(reply.status())) continue;

    const std::lock_guard lock(mutex_);
    record_.refusal.Update(reset.status());
    record_.refusal.Update(reply.status());
    if (!reply.ok() || !robot.IsTrackedBy(reply->estimate())) {
      record_.longest_untracked_run = std::max(record_.longest_untracked_run, ++untracked_run);
      continue;
    }
    record_.longest_gap_s = std::max(record_.longest_gap_s, SecondsSince(last_tracked));
    last_tracked = Clock::now();
    untracked_run = 0;
    ++tracked_scans_[number];
  }
}

}  // namespace fleetloc::test
