#include "client/dashboard/feed.h"

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "client/dashboard/shown_belief.h"
#include "client/web/encoding.h"
#include "core/base/status_macros.h"

namespace fleetloc::dashboard {
namespace {

constexpr double kFleetRateHz = 4;
constexpr double kBeliefRateHz = 10;
// Only a write shows that a viewer has left, so a quiet feed writes empty lines.
constexpr std::chrono::milliseconds kHeartbeat(300);

// Holds the newest event of each kind, and the first stream's end.
class Mailbox {
 public:
  struct Mail {
    std::map<web::WatchEvent::EventCase, web::WatchEvent> events;
    absl::Status end;
  };

  void Put(web::WatchEvent event) {
    const std::scoped_lock lock(mutex_);
    mail_.events[event.event_case()].Swap(&event);
    arrived_.notify_one();
  }

  void End(const absl::Status& status) {
    const std::scoped_lock lock(mutex_);
    mail_.end.Update(status.ok() ? absl::UnavailableError("the server ended the stream") : status);
    arrived_.notify_one();
  }

  Mail Take() {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, kHeartbeat, [&] { return !mail_.events.empty() || !mail_.end.ok(); });
    return std::exchange(mail_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  Mail mail_;
};

web::WatchEvent FleetEvent(const v1::WatchFleetResponse& response) {
  web::WatchEvent event;
  web::WatchEvent::Fleet& fleet = *event.mutable_fleet();
  for (const v1::SessionSummary& summary : response.sessions()) {
    web::WatchEvent::Robot& robot = *fleet.add_robots();
    robot.set_name(summary.session());
    robot.set_map(summary.map());
    robot.set_map_digest(summary.map_digest());
    robot.set_state(summary.estimate().state());
    if (summary.estimate().has_pose()) *robot.mutable_pose() = summary.estimate().pose();
    robot.set_map_fit(summary.estimate().map_fit());
    robot.set_idle_s(std::floor(summary.idle_s()));
  }
  return event;
}

absl::Status RelayFleet(const client::Client& client, Mailbox& mailbox) {
  v1::WatchFleetRequest request;
  request.set_rate_hz(kFleetRateHz);
  return client.WatchFleet(request, [&](const v1::WatchFleetResponse& response) {
    mailbox.Put(FleetEvent(response));
    return true;
  });
}

absl::Status RelayBelief(const client::Client& client, const std::string& session,
                         Mailbox& mailbox) {
  v1::GetBeliefRequest request = ShownBelief(session);
  request.set_max_rate_hz(kBeliefRateHz);
  return client.WatchBelief(request, [&](const v1::Belief& belief) {
    web::WatchEvent event;
    *event.mutable_belief() = belief;
    mailbox.Put(std::move(event));
    return true;
  });
}

}  // namespace

absl::Status WriteFeed(const client::Client& client, const std::string& session,
                       const std::stop_token& stop, WriteText write) {
  Mailbox mailbox;
  const std::jthread fleet([&](std::stop_token done) {
    mailbox.End(RelayFleet(client.WithStop(std::move(done)), mailbox));
  });
  const std::jthread belief([&](std::stop_token done) {
    if (session.empty()) return;
    mailbox.End(RelayBelief(client.WithStop(std::move(done)), session, mailbox));
  });

  while (!stop.stop_requested()) {
    const Mailbox::Mail mail = mailbox.Take();
    FLEETLOC_RETURN_IF_ERROR(mail.end);
    std::string lines = mail.events.empty() ? "\n" : "";
    for (const auto& [kind, event] : mail.events) {
      FLEETLOC_ASSIGN_OR_RETURN(const std::string json, web::ToJson(event));
      lines.append(json).push_back('\n');
    }
    if (!write(lines)) break;
  }
  return absl::OkStatus();
}

void WriteFailure(const absl::Status& status, WriteText write) {
  web::WatchEvent event;
  event.mutable_failure()->set_code(absl::StatusCodeToString(status.code()));
  event.mutable_failure()->set_message(std::string(status.message()));
  write(web::ToJson(event).value_or("") + "\n");
}

}  // namespace fleetloc::dashboard
