#include "server/fleet/listing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/fleet/session_row.h"

namespace fleetloc::server {

absl::Status Listing::Refresh(absl::Duration max_age) {
  const MutexLock lock(mutex_);
  const absl::Time now = absl::Now();
  if (now >= read_at_ && now - read_at_ < max_age) return absl::OkStatus();
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, store_.List(Table::kSessions));
  read_at_ = now;
  stored_.clear();
  for (const Row& row : rows) {
    // A damaged one is listed by its name alone, and hides no other.
    v1::SessionSummary& summary = stored_[row.key];
    if (const auto head = HeadOf(row); head.ok()) summary = SummaryToShow(*head, maps_);
    summary.set_session(row.key);
  }
  return absl::OkStatus();
}

void Listing::Forget(const std::string& session) {
  const MutexLock lock(mutex_);
  stored_.erase(session);
}

std::vector<v1::SessionSummary> Listing::MergedWith(
    std::vector<v1::SessionSummary> in_memory) const {
  const MutexLock lock(mutex_);
  std::vector<v1::SessionSummary> merged;
  std::set<std::string> newer_here;
  for (v1::SessionSummary& here : in_memory) {
    const auto stored = stored_.find(here.session());
    if (stored != stored_.end() && LastRequestTime(here) < LastRequestTime(stored->second))
      continue;
    newer_here.insert(here.session());
    merged.push_back(std::move(here));
  }
  for (const auto& [name, summary] : stored_) {
    if (!newer_here.contains(name)) SetIdleTime(merged.emplace_back(summary));
  }
  std::ranges::sort(merged, {}, &v1::SessionSummary::session);
  return merged;
}

}  // namespace fleetloc::server
