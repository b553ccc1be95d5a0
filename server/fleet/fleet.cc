#include "server/fleet/fleet.h"

#include <malloc.h>

#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/base/periodic.h"
#include "server/fleet/sealed.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {
namespace {

// Few enough that a reset does not wait long behind them for the store.
constexpr size_t kCheckpointsPerCommit = 256;
// An urgent checkpoint waits for the next tick.
constexpr int kTicksPerInterval = 10;

}  // namespace

Fleet::Fleet(int threads, const FleetSettings& settings, std::unique_ptr<Store> store)
    : resources_(threads, settings, std::move(store)),
      maps_(resources_),
      maintainer_(
          Repeat(std::chrono::duration<double>(settings.checkpoint_interval_s) / kTicksPerInterval,
                 [this] { Tick(); })) {}

Fleet::~Fleet() {
  maintainer_ = {};
  Maintain();
}

void Fleet::Tick() {
  const bool urgent = resources_.checkpoint_is_urgent.exchange(false);
  if (++ticks_ < kTicksPerInterval && !urgent) return;
  ticks_ = 0;
  Maintain();
}

void Fleet::Update(UpdateCall call) {
  if (const absl::Status status = Validate(call.request); !status.ok()) return call.done(status);
  const std::shared_ptr<Session> session = Find(call.request.session());
  session->Update(std::move(call));
}

absl::StatusOr<v1::ResetResponse> Fleet::Reset(const v1::ResetRequest& request, Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return Find(request.session())->Reset(request, deadline);
}

absl::StatusOr<v1::KidnapResponse> Fleet::Kidnap(const v1::KidnapRequest& request,
                                                 Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return Find(request.session())->Kidnap(request, deadline);
}

absl::StatusOr<v1::SetOptionsResponse> Fleet::SetOptions(const v1::SetOptionsRequest& request,
                                                         Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", request.session()));
  return Find(request.session())->SetOptions(request, deadline);
}

absl::StatusOr<BeliefWatch> Fleet::Watch(const v1::GetBeliefRequest& request) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return BeliefWatch(Find(request.session()), request);
}

absl::StatusOr<v1::GetSessionResponse> Fleet::GetSession(const std::string& name) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  return Find(name)->Describe();
}

absl::StatusOr<std::vector<v1::RecordedRequest>> Fleet::GetRecording(const std::string& name) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  // Copied first, so that the robot does not wait while it is parsed.
  FLEETLOC_ASSIGN_OR_RETURN(const FlightRecorder recorder, Find(name)->CopyRecorder());
  return recorder.Requests();
}

absl::Status Fleet::DeleteSession(const std::string& name) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  FLEETLOC_RETURN_IF_ERROR(Find(name)->Delete());
  const std::lock_guard lock(listing_mutex_);
  listing_.sessions.erase(name);
  return absl::OkStatus();
}

absl::Status Fleet::DeleteMap(const std::string& name) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<v1::SessionSummary> sessions, ListSessions());
  std::set<std::string> digests_in_use;
  for (const v1::SessionSummary& session : sessions) digests_in_use.insert(session.map_digest());
  return maps_.Delete(name, std::move(digests_in_use));
}

absl::StatusOr<std::vector<v1::SessionSummary>> Fleet::ListSessions() {
  const std::lock_guard lock(listing_mutex_);
  FLEETLOC_RETURN_IF_ERROR(ReadListing());
  return MergedListing();
}

std::vector<v1::SessionSummary> Fleet::RecentSessions() {
  const std::lock_guard lock(listing_mutex_);
  if (absl::Now() - listing_.time > absl::Seconds(1) && resources_.store->reachable()) {
    ReadListing().IgnoreError();
  }
  return MergedListing();
}

std::vector<v1::SessionSummary> Fleet::SessionsInMemory() const {
  std::vector<v1::SessionSummary> summaries;
  for (const std::shared_ptr<Session>& session : Entries()) {
    if (std::optional<v1::SessionSummary> summary = session->Summary()) {
      SetIdleTime(summaries.emplace_back(*std::move(summary)));
    }
  }
  return summaries;
}

void Fleet::Maintain() {
  const std::lock_guard one_at_a_time(maintenance_mutex_);
  std::vector<std::shared_ptr<Session>> sessions = Entries();
  for (size_t first = 0; first < sessions.size(); first += kCheckpointsPerCommit) {
    WriteCheckpoints(std::span(sessions).subspan(
        first, std::min(kCheckpointsPerCommit, sessions.size() - first)));
  }
  // Otherwise the allocator keeps what the idle sessions gave up.
  if (std::ranges::count_if(sessions, &Session::UnloadIfIdle) > 0) malloc_trim(0);
  sessions.clear();

  const std::lock_guard lock(sessions_mutex_);
  // A call or a watcher holds its session, so no name ever has two entries in use.
  absl::erase_if(sessions_, [](const auto& entry) {
    return entry.second.use_count() == 1 && !entry.second->in_memory();
  });
}

std::shared_ptr<Session> Fleet::Find(const std::string& name) {
  const std::lock_guard lock(sessions_mutex_);
  std::shared_ptr<Session>& session = sessions_[name];
  if (!session) session = std::make_shared<Session>(name, resources_, maps_);
  return session;
}

std::vector<std::shared_ptr<Session>> Fleet::Entries() const {
  std::vector<std::shared_ptr<Session>> entries;
  const std::lock_guard lock(sessions_mutex_);
  entries.reserve(sessions_.size());
  for (const auto& [name, session] : sessions_) entries.push_back(session);
  return entries;
}

void Fleet::WriteCheckpoints(std::span<const std::shared_ptr<Session>> sessions) {
  std::vector<std::pair<Session*, Checkpoint>> taken;
  std::vector<Write> writes;
  for (const std::shared_ptr<Session>& session : sessions) {
    if (std::optional<Checkpoint> checkpoint = session->TakeCheckpoint()) {
      writes.push_back(checkpoint->ToWrite());
      taken.emplace_back(session.get(), *std::move(checkpoint));
    }
  }
  if (writes.empty()) return;

  const absl::StatusOr<std::vector<bool>> written =
      resources_.store->Commit(Table::kSessions, writes, Durability::kSurvivesCrash);
  if (std::exchange(checkpoint_status_, written.status()).ok() != written.ok()) {
    if (written.ok()) {
      Log(LogLevel::kInfo, "checkpoints work again");
    } else {
      Log(LogLevel::kError, "checkpoints fail; sessions go on from memory",
          {{"error", written.status().message()}});
    }
  }
  if (!written.ok()) {
    failed_checkpoints_ += writes.size();
    return;
  }
  for (size_t i = 0; i < taken.size(); ++i) {
    taken[i].first->OnCommitted(taken[i].second, (*written)[i]);
  }
}

absl::Status Fleet::ReadListing() {
  Listing listing{.time = absl::Now()};
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, resources_.store->List(Table::kSessions));
  for (const Row& row : rows) {
    // A damaged one is listed by its name alone, and hides no other.
    v1::SessionSummary& summary = listing.sessions[row.key];
    summary = Unsealed<v1::SessionSummary>("session", row, row.summary).value_or(summary);
    summary.set_session(row.key);
  }
  listing_ = std::move(listing);
  return absl::OkStatus();
}

std::vector<v1::SessionSummary> Fleet::MergedListing() const {
  std::vector<v1::SessionSummary> merged = SessionsInMemory();
  // What is in memory is out of date if the store has something later, or has lost the session.
  // A new session is stamped just before it is stored, hence the margin.
  std::erase_if(merged, [this](const v1::SessionSummary& here) {
    const auto stored = listing_.sessions.find(here.session());
    const bool is_stored = stored != listing_.sessions.end();
    return is_stored ? LastRequestTime(here) < LastRequestTime(stored->second)
                     : LastRequestTime(here) + absl::Seconds(5) < listing_.time;
  });
  std::set<std::string> in_memory;
  for (const v1::SessionSummary& summary : merged) in_memory.insert(summary.session());
  for (const auto& [name, summary] : listing_.sessions) {
    if (!in_memory.contains(name)) SetIdleTime(merged.emplace_back(summary));
  }
  std::ranges::sort(merged, {}, &v1::SessionSummary::session);
  return merged;
}

}  // namespace fleetloc::server
