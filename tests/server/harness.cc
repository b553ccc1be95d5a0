#include "tests/server/harness.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "tests/support/checks.h"

namespace fleetloc::test {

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

Credentials::Credentials() {
  std::istringstream lines(FleetlocServer({"credentials", "create", folder(), "--operator", "admin",
                                           "--viewer", "guest", "--robot", "amr"})
                               .out);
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
