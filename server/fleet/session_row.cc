#include "server/fleet/session_row.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {

Row SessionRow(const v1::SessionSummary& summary, const v1::ResetRequest& state,
               Generation generation) {
  return {summary.session(), generation, Seal(summary.SerializeAsString()),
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
  const google::protobuf::Timestamp& time = summary.last_request_time();
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

void SetLastRequestToNow(v1::SessionSummary& summary) {
  const timespec now = absl::ToTimespec(absl::Now());
  summary.mutable_last_request_time()->set_seconds(now.tv_sec);
  summary.mutable_last_request_time()->set_nanos(now.tv_nsec);
}

void SetIdleTime(v1::SessionSummary& summary) {
  summary.set_idle_s(std::max(0.0, absl::ToDoubleSeconds(absl::Now() - LastRequestTime(summary))));
}

}  // namespace fleetloc::server
