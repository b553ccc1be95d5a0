#include "server/fleet/session_table.h"

#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "server/fleet/session_row.h"

namespace fleetloc::server {

std::shared_ptr<Session> SessionTable::Entry(const std::string& name) {
  const MutexLock lock(mutex_);
  std::shared_ptr<Session>& session = entries_[name];
  if (!session) session = std::make_shared<Session>(name, resources_, maps_);
  return session;
}

std::shared_ptr<Session> SessionTable::FindEntry(const std::string& name) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Session>> SessionTable::Entries() const {
  std::vector<std::shared_ptr<Session>> entries;
  const MutexLock lock(mutex_);
  entries.reserve(entries_.size());
  for (const auto& [name, session] : entries_) entries.push_back(session);
  return entries;
}

void SessionTable::Prune() {
  const MutexLock lock(mutex_);
  // A call or a watcher holds its session, so no name ever has two entries in use.
  absl::erase_if(entries_, [](const auto& entry) {
    return entry.second.use_count() == 1 && !entry.second->bulletin().in_memory();
  });
}

std::vector<v1::SessionSummary> SessionTable::InMemory() const {
  std::vector<v1::SessionSummary> summaries;
  for (const std::shared_ptr<Session>& session : Entries()) {
    if (std::optional<v1::SessionSummary> summary = session->bulletin().summary()) {
      SetIdleTime(summaries.emplace_back(*std::move(summary)));
    }
  }
  return summaries;
}

absl::StatusOr<std::vector<v1::SessionSummary>> SessionTable::List() {
  // First, so that a session which leaves memory meanwhile is found in the store.
  std::vector<v1::SessionSummary> in_memory = InMemory();
  FLEETLOC_RETURN_IF_ERROR(listing_.Refresh());
  return listing_.MergedWith(std::move(in_memory));
}

absl::StatusOr<std::set<std::string>> SessionTable::DigestsInUse() const {
  std::set<std::string> digests;
  // First, so that a session which leaves memory meanwhile is found in the store.
  for (const std::shared_ptr<Session>& session : Entries()) {
    digests.insert_range(session->bulletin().needed_digests());
  }
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, resources_.store->List(Table::kSessions));
  for (const Row& row : rows) {
    if (const auto head = HeadOf(row); head.ok()) {
      digests.insert_range(head->appendix.needed_digests());
    }
  }
  return digests;
}

std::vector<v1::SessionSummary> SessionTable::ListRecent() {
  if (resources_.store->reachable()) listing_.Refresh(absl::Seconds(1)).IgnoreError();
  return listing_.MergedWith(InMemory());
}

}  // namespace fleetloc::server
