#include "server/fleet/session_row.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/fleet/floor.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {

absl::StatusOr<SessionHead> HeadOf(const Row& row) {
  SessionHead head;
  FLEETLOC_RETURN_IF_ERROR(UnsealSummary("session", row, head.summary, head.appendix));
  if (head.appendix.floors().empty()) {
    // Format version 1, whose names have their digest for a lineage.
    stored::Floor& floor = *head.appendix.add_floors();
    floor.set_named(head.summary.map());
    floor.set_name(head.summary.map());
    floor.set_lineage(head.summary.map_digest());
    floor.set_digest(head.summary.map_digest());
    head.appendix.add_needed_digests(floor.digest());
  }
  return head;
}

v1::SessionSummary SummaryToShow(const SessionHead& head, const MapCatalog& maps) {
  v1::SessionSummary summary = head.summary;
  for (const stored::Floor& floor : head.appendix.floors()) {
    if (floor.name() != summary.map() || floor.digest() != head.summary.map_digest()) continue;
    const std::optional<PresentMap> next = NextVersion(floor, maps);
    if (next && next->since > LastRequestTime(summary))
      summary.set_map_digest(next->loaded->digest);
  }
  return summary;
}

Row SessionRow(const SessionHead& head, const v1::ResetRequest& state, Generation generation) {
  return {head.summary.session(), generation, SealSummary(head.summary, head.appendix),
          Seal(state.SerializeAsString())};
}

Row TombstoneRow(const std::string& session, uint64_t epoch) {
  v1::SessionSummary last;
  last.set_epoch(epoch);
  return {.key = session, .generation = NewGeneration(), .body = Seal(last.SerializeAsString())};
}

std::optional<uint64_t> EpochOf(const Row& row) {
  if (row.generation == kNoRow) return 0;
  const auto summary =
      Unsealed<v1::SessionSummary>("session", row, row.exists() ? row.summary : row.body);
  return summary.ok() ? std::optional(summary->epoch()) : std::nullopt;
}

absl::Time LastRequestTime(const v1::SessionSummary& summary) {
  return TimeOf(summary.last_request_time());
}

void SetLastRequestToNow(v1::SessionSummary& summary) {
  *summary.mutable_last_request_time() = TimestampOf(absl::Now());
}

void SetIdleTime(v1::SessionSummary& summary) {
  summary.set_idle_s(std::max(0.0, absl::ToDoubleSeconds(absl::Now() - LastRequestTime(summary))));
}

}  // namespace fleetloc::server
