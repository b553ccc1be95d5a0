#include "server/fleet/bulletin.h"

#include <algorithm>
#include <utility>

#include "proto/names.h"
#include "server/base/log.h"
#include "server/fleet/session_row.h"

namespace fleetloc::server {
namespace {

void LogNews(const std::string& session, const v1::Estimate& before, const v1::Estimate& now) {
  if (now.state() != before.state()) {
    Log(now.state() == v1::STATE_LOST ? LogLevel::kWarning : LogLevel::kInfo, "state changed",
        {{"session", session},
         {"from", StateName(before.state())},
         {"to", StateName(now.state())}});
  }
  for (const v1::Finding::Kind kind : FindingKinds(now)) {
    if (std::ranges::count(before.findings(), kind, &v1::Finding::kind) > 0) continue;
    Log(LogLevel::kWarning, "new finding", {{"session", session}, {"finding", FindingName(kind)}});
  }
}

}  // namespace

void Bulletin::Replace(std::optional<v1::SessionSummary> summary) {
  const MutexLock lock(mutex_);
  summary_ = std::move(summary);
  NoteChange();
  stored_version_ = version_;
}

void Bulletin::Publish(uint64_t sequence, const v1::Estimate& estimate,
                       const stored::Floor& floor) {
  const MutexLock lock(mutex_);
  LogNews(summary_->session(), summary_->estimate(), estimate);
  summary_->set_sequence(sequence);
  *summary_->mutable_estimate() = estimate;
  summary_->set_map(floor.name());
  summary_->set_map_digest(floor.digest());
  SetLastRequestToNow(*summary_);
  NoteChange();
}

void Bulletin::NoteMove(const stored::Floor& floor, bool must_be_stored) {
  const MutexLock lock(mutex_);
  const bool stays_stored = stored_version_ == version_ && !must_be_stored;
  const auto last_use = last_use_;
  summary_->set_map_digest(floor.digest());
  NoteChange();
  last_use_ = last_use;
  if (stays_stored) stored_version_ = version_;
}

void Bulletin::SetNeededDigests(std::set<std::string> digests) {
  const MutexLock lock(mutex_);
  needed_digests_ = std::move(digests);
}

std::set<std::string> Bulletin::needed_digests() const {
  const MutexLock lock(mutex_);
  return needed_digests_;
}

void Bulletin::NoteChange() {
  last_use_ = std::chrono::steady_clock::now();
  snapshot_.reset();
  ++version_;
  changed_.notify_all();
}

std::optional<v1::SessionSummary> Bulletin::summary() const {
  const MutexLock lock(mutex_);
  return summary_;
}

bool Bulletin::in_memory() const {
  const MutexLock lock(mutex_);
  return summary_.has_value();
}

uint64_t Bulletin::version() const {
  const MutexLock lock(mutex_);
  return version_;
}

bool Bulletin::WaitForChange(uint64_t seen_version, std::chrono::milliseconds timeout) {
  const auto give_up = std::chrono::steady_clock::now() + timeout;
  MutexLock lock(mutex_);
  while (version_ == seen_version && lock.WaitUntil(changed_, give_up)) continue;
  return version_ != seen_version;
}

std::shared_ptr<const Snapshot> Bulletin::snapshot(bool with_scan) const {
  const MutexLock lock(mutex_);
  return snapshot_ && (snapshot_->scan || !with_scan) ? snapshot_ : nullptr;
}

void Bulletin::KeepSnapshot(std::shared_ptr<const Snapshot> snapshot) {
  const MutexLock lock(mutex_);
  last_use_ = std::chrono::steady_clock::now();
  snapshot_ = std::move(snapshot);
}

bool Bulletin::is_stored() const {
  const MutexLock lock(mutex_);
  return stored_version_ == version_;
}

void Bulletin::MarkStored(uint64_t version) {
  const MutexLock lock(mutex_);
  stored_version_ = std::max(stored_version_, version);
}

void Bulletin::MarkUnstored() {
  const MutexLock lock(mutex_);
  NoteChange();
}

bool Bulletin::IsIdle(std::chrono::duration<double> timeout) const {
  const MutexLock lock(mutex_);
  return summary_ && stored_version_ == version_ &&
         std::chrono::steady_clock::now() - last_use_ > timeout;
}

}  // namespace fleetloc::server
