#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/schema/stored.pb.h"
#include "server/store/store.h"

// A session as the store has it. The summary is a SessionHead, and the body the ResetRequest that
// brings the belief back. The tombstone of a deleted session keeps its last epoch.
namespace fleetloc::server {

class MapCatalog;

struct SessionHead {
  v1::SessionSummary summary;
  // It has at least one floor.
  stored::SessionAppendix appendix;
};

absl::StatusOr<SessionHead> HeadOf(const Row& row);

// For a session that is not in memory here. One that has been silent since its map got a new
// version will go on with that, though its row still names the earlier one.
v1::SessionSummary SummaryToShow(const SessionHead& head, const MapCatalog& maps);

Row SessionRow(const SessionHead& head, const v1::ResetRequest& state, Generation generation);
Row TombstoneRow(const std::string& session, uint64_t epoch);

// Zero for a missing row, and empty for a damaged one.
std::optional<uint64_t> EpochOf(const Row& row);

absl::Time LastRequestTime(const v1::SessionSummary& summary);
void SetLastRequestToNow(v1::SessionSummary& summary);
// Sets `idle_s` from `last_request_time`.
void SetIdleTime(v1::SessionSummary& summary);

}  // namespace fleetloc::server
