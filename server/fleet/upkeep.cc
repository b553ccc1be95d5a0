#include "server/fleet/upkeep.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/fleet/session_row.h"

namespace fleetloc::server {
namespace {

using Seconds = std::chrono::duration<double>;

// Few enough that a reset does not wait long behind them for the store.
constexpr size_t kCheckpointsPerCommit = 256;
// An urgent checkpoint waits for the next tick.
constexpr int kTicksPerInterval = 10;

}  // namespace

Upkeep::Upkeep(Resources& resources, MapCatalog& maps, SessionTable& sessions)
    : resources_(resources), maps_(maps), sessions_(sessions) {
  const FleetSettings& settings = resources.settings;
  threads_.push_back(Repeat(Seconds(settings.checkpoint_interval_s) / kTicksPerInterval,
                            [this] { MaintainIfDue(); }));
  threads_.push_back(Repeat(Seconds(0.1), [this] { ReturnFreedMemory(); }));
  threads_.push_back(Repeat(Seconds(2), [this] { EraseUnusedMaps().IgnoreError(); }));
  threads_.push_back(Repeat(Seconds(0.1), [this] { MoveSessionsToNewVersions(); }));
  if (settings.gather_evidence) {
    threads_.push_back(Repeat(Seconds(2), [this] {
      std::ranges::for_each(sessions_.Entries(), &Session::FinishPassIfSilent);
    }));
  }
  if (settings.expire_after_s > 0) {
    threads_.push_back(Repeat(Seconds(std::min(settings.expire_after_s / 4, 600.0)),
                              [this] { ExpireSessions(); }));
  }
  if (resources.store->shared()) {
    threads_.push_back(Repeat(ChangeFeed::kPollPause, [this] {
      resources_.changes.Poll([this](const Changes& changes) { FollowChanges(changes); });
    }));
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): shared_from_this finds each session's owner.
Upkeep::~Upkeep() {
  ending_ = true;
  threads_.clear();
  std::ranges::for_each(sessions_.Entries(), &Session::FinishPass);
  Maintain();
}

void Upkeep::MaintainIfDue() {
  const bool urgent = resources_.checkpoint_is_urgent.exchange(false);
  if (++ticks_ < kTicksPerInterval && !urgent) return;
  ticks_ = 0;
  Maintain();
}

void Upkeep::Maintain() {
  const MutexLock one_at_a_time(mutex_);
  std::vector<std::shared_ptr<Session>> sessions = sessions_.Entries();
  for (size_t first = 0; first < sessions.size(); first += kCheckpointsPerCommit) {
    WriteCheckpoints(std::span(sessions).subspan(
        first, std::min(kCheckpointsPerCommit, sessions.size() - first)));
  }
  std::ranges::for_each(sessions, &Session::UnloadIfIdle);
  sessions.clear();
  sessions_.Prune();
}

void Upkeep::WriteCheckpoints(std::span<const std::shared_ptr<Session>> sessions) {
  std::vector<std::pair<Session*, Checkpoint>> taken;
  std::vector<Write> writes;
  for (const std::shared_ptr<Session>& session : sessions) {
    if (std::optional<Checkpoint> checkpoint = session->TakeCheckpoint()) {
      writes.push_back(checkpoint->AsWrite());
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

// A session that gets updates moves with the next one, unless its options need a table.
void Upkeep::MoveSessionsToNewVersions() {
  if (resources_.sessions_may_lag.exchange(false)) lagging_ = sessions_.Entries();
  absl::Status failure;
  std::erase_if(lagging_, [&](const std::shared_ptr<Session>& session) {
    const absl::Status status = ending_ ? absl::OkStatus() : session->FollowMaps();
    if (!absl::IsAborted(status)) failure.Update(status);
    return status.ok();
  });
  if (!failure.ok() && !moves_fail_) {
    Log(LogLevel::kError, "a session cannot move to its map's new version yet",
        {{"error", failure.message()}});
  }
  moves_fail_ = !failure.ok() || (moves_fail_ && !lagging_.empty());
}

absl::Status Upkeep::EraseUnusedMaps() {
  return maps_.EraseUnused([this] { return sessions_.DigestsInUse(); });
}

void Upkeep::ExpireSessions() {
  // A server that was switched off for long gives the robots time to come back.
  constexpr Seconds kLongestWaitAfterStart = std::chrono::hours(24);
  const Seconds lifetime(resources_.settings.expire_after_s);
  if (Clock::now() - started_at_ < std::min(lifetime, kLongestWaitAfterStart)) return;

  const absl::Time cutoff = absl::Now() - absl::Seconds(lifetime.count());
  for (const v1::SessionSummary& session : sessions_.ListRecent()) {
    if (ending_) return;
    // A damaged one has no time.
    if (!session.has_last_request_time() || LastRequestTime(session) >= cutoff) continue;
    if (!sessions_.Entry(session.session())->Expire(cutoff).ok()) continue;
    sessions_.Unlist(session.session());
    Log(LogLevel::kWarning, "session expired (--expire-after-s)", {{"session", session.session()}});
  }
}

// Otherwise the allocator keeps it, while the quota is used again for blocks of another size.
void Upkeep::ReturnFreedMemory() {
  constexpr int64_t kWorthwhileBytes = 2 << 20;
  const int64_t returned_bytes = resources_.memory_bytes.returned();
  if (returned_bytes - trimmed_bytes_ < kWorthwhileBytes) return;
  trimmed_bytes_ = returned_bytes;
  malloc_trim(0);
}

void Upkeep::FollowChanges(const Changes& changes) {
  for (const Row& row : changes.rows) {
    if (const auto session = sessions_.FindEntry(row.key)) session->Recheck(row.generation);
  }
  if (!changes.incomplete) return;
  Log(LogLevel::kWarning, "the store has lost its history; checking all maps and sessions");
  for (const std::shared_ptr<Session>& session : sessions_.Entries()) session->Recheck();
  maps_.MendStore().IgnoreError();
}

}  // namespace fleetloc::server
