#include "client/load/load.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <memory>
#include <span>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/load/track.h"
#include "client/sdk/session.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::load {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr client::Patience kNoRetries = {.deadline = std::chrono::seconds(10), .retry_for = {}};

struct Driver {
  client::Session session;
  bool searches = false;
  size_t first_tick = 0;
  // Spreads the robots' scans evenly over one period.
  double delay_s = 0;
  double next_search_s = 0;
  // The update under way, if `reply` is not ready.
  v1::UpdateRequest update;
  std::future<void> reply;
  Result result;
};

double SecondsSince(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

bool Succeeded(const absl::Status& status, Result& result) {
  result.failures += !status.ok();
  result.first_failure.Update(status);
  return status.ok();
}

void Send(Driver& driver, const Track::Step& step, double stamp_s) {
  const bool search = driver.searches && stamp_s >= driver.next_search_s;
  if (search) {
    driver.next_search_s = stamp_s + 1;
    Succeeded(driver.session.Kidnap({}).status(), driver.result);
  }
  driver.update = step.update;
  driver.update.set_stamp_s(stamp_s);
  const auto score = [&driver, &step, search,
                      sent = Clock::now()](const absl::StatusOr<v1::UpdateResponse>& response) {
    Result& result = driver.result;
    if (!Succeeded(response.status(), result)) return;
    if (search) result.search_latencies_s.push_back(SecondsSince(sent));
    if (driver.searches) return;
    result.latencies_s.push_back(SecondsSince(sent));
    result.errors_m.push_back(Distance(FromProto(response->estimate().pose()), step.map_from_base));
    result.not_tracking += response->estimate().state() != v1::STATE_TRACKING;
  };
  const auto replied = std::make_shared<std::promise<void>>();
  driver.reply = replied->get_future();
  driver.session.StartUpdate(driver.update,
                             [score, replied](const absl::StatusOr<v1::UpdateResponse>& response) {
                               score(response);
                               replied->set_value();
                             });
}

// One thread sends for many robots. A thread for each would take more of the machine than the
// server does. `drivers` are in the order of their delays.
void Drive(std::span<Driver> drivers, const Track& track, const Config& config,
           Clock::time_point start, const std::stop_token& stop) {
  const auto ticks = static_cast<size_t>(std::ceil(config.duration_s * config.rate_hz));
  for (size_t tick = 0; tick < ticks && !stop.stop_requested(); ++tick) {
    for (Driver& driver : drivers) {
      const double stamp_s = tick / config.rate_hz + driver.delay_s;
      // Waking for each robot would cost the generator as much as sending does.
      std::this_thread::sleep_until(start +
                                    std::chrono::ceil<std::chrono::milliseconds>(Seconds(stamp_s)));
      // The first scan is never skipped, because the prior belongs to it.
      if (tick > 0 && (SecondsSince(start) > stamp_s + 1 / config.rate_hz ||
                       driver.reply.wait_for(Seconds(0)) != std::future_status::ready)) {
        driver.result.skipped += !driver.searches;
        continue;
      }
      Send(driver, track[driver.first_tick + tick], stamp_s);
    }
  }
  for (const Driver& driver : drivers) {
    if (driver.reply.valid()) driver.reply.wait();
  }
}

void Watch(const client::Client& client, const std::string& session, Result& result) {
  v1::GetBeliefRequest request;
  request.set_session(session);
  request.set_max_particles(2000);
  request.set_include_scan(true);
  const absl::Status status = client.WatchBelief(request, [&](const v1::Belief&) {
    ++result.beliefs_watched;
    return true;
  });
  if (!absl::IsCancelled(status)) Succeeded(status, result);
}

absl::StatusOr<Driver> StartDriver(const client::Connection& connection, const Config& config,
                                   const Track& track, int index) {
  // Golden-ratio steps scatter the robots, so that neighbours in time are not also in place.
  const auto first_tick = static_cast<size_t>(std::fmod(index * 0.618034, 1) * track.period());
  v1::ResetRequest reset;
  reset.set_session(absl::StrCat(config.session_prefix, "-", index));
  reset.set_map(config.map);
  reset.set_seed(config.seed + index);
  *reset.mutable_options() = config.options;
  *reset.mutable_gaussian()->mutable_mean() = ToProto(track[first_tick].map_from_base);
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(connection));
  FLEETLOC_ASSIGN_OR_RETURN(client::Session session,
                            client::Session::Start(client.WithPatience(kNoRetries), reset));
  const bool searches = index >= config.robots;
  const double share =
      searches ? 1.0 * (index - config.robots) / config.searchers : 1.0 * index / config.robots;
  // Searches are spread over their second, as scans are over their period.
  return Driver{std::move(session), searches, first_tick,
                searches ? share : share / config.rate_hz};
}

Result Merged(const std::vector<Result>& parts) {
  const auto append = [](const std::vector<double>& from, std::vector<double>& to) {
    to.insert(to.end(), from.begin(), from.end());
  };
  Result all;
  for (const Result& part : parts) {
    append(part.latencies_s, all.latencies_s);
    append(part.errors_m, all.errors_m);
    append(part.search_latencies_s, all.search_latencies_s);
    all.skipped += part.skipped;
    all.not_tracking += part.not_tracking;
    all.beliefs_watched += part.beliefs_watched;
    all.failures += part.failures;
    all.first_failure.Update(part.first_failure);
  }
  return all;
}

}  // namespace

absl::StatusOr<Result> Run(const client::Connection& connection, const sim::World& world,
                           const Config& config, const std::stop_token& stop,
                           const std::function<void(double)>& on_progress) {
  const Track track(world, config.beams, config.rate_hz, config.seed);
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client admin, client::Client::Connect(connection));
  std::vector<Driver> drivers;
  const absl::Cleanup delete_sessions = [&] {
    for (const Driver& driver : drivers) {
      if (client::IsTransient(admin.DeleteSession(driver.session.name()))) break;
    }
  };
  for (int i = 0; i < config.robots + config.searchers; ++i) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    FLEETLOC_ASSIGN_OR_RETURN(Driver driver, StartDriver(connection, config, track, i));
    drivers.push_back(std::move(driver));
  }

  std::vector<Result> parts(config.watchers);
  std::vector<std::jthread> watching;
  for (int i = 0; i < config.watchers; ++i) {
    FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(connection));
    watching.emplace_back([&, i, client](const std::stop_token& done) {
      Watch(client.WithPatience(kNoRetries).WithStop(done),
            drivers[i % config.robots].session.name(), parts[i]);
    });
  }
  const Clock::time_point start = Clock::now();
  std::vector<std::jthread> driving;
  const auto drive = [&](int first, int count) {
    driving.emplace_back(Drive, std::span(drivers).subspan(first, count), std::cref(track),
                         std::cref(config), start, stop);
  };
  drive(0, config.robots);
  // A searcher waits for its Kidnap, which must not hold up the others.
  for (int i = 0; i < config.searchers; ++i) drive(config.robots + i, 1);
  while (SecondsSince(start) < config.duration_s && !stop.stop_requested()) {
    on_progress(SecondsSince(start) / config.duration_s);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  const double duration_s = std::min(SecondsSince(start), config.duration_s);
  driving.clear();
  watching.clear();

  for (Driver& driver : drivers) parts.push_back(std::move(driver.result));
  Result result = Merged(parts);
  result.duration_s = duration_s;
  return result;
}

}  // namespace fleetloc::load
