#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/formats/log/log_reader.h"
#include "client/sdk/client.h"
#include "client/sdk/session.h"
#include "core/geometry/pose.h"

namespace fleetloc::replay {

// How the session starts. A recording brings its own reset, over which the options, seed and prior
// given here take precedence.
struct Setup {
  std::string session;
  // The names or digests of loaded maps, at least one. They stand for a recording's, in order.
  std::vector<std::string> maps;
  // The digests of those maps' versions. Where a recording names one, it is replayed on that.
  std::map<std::string, std::string> map_by_version;
  v1::Options options;
  std::optional<uint64_t> seed;
  std::optional<v1::GaussianPrior> initial_pose;
};

// The outcome of one update of the log.
struct Row {
  v1::Estimate estimate;
  std::optional<Pose> odom_from_base;
  // Why the server refused the update, if it did. The estimate is then the one before, carried
  // along by the odometry.
  absl::Status refusal;
};

// Sends a log's requests to a session, one at a time and in order.
class Replayer {
 public:
  // Resets the session. `log` must outlive the replayer.
  static absl::StatusOr<Replayer> Start(const client::Client& client, Setup setup,
                                        formats::LogReader& log);

  // Calls `on_row` for each update, on any thread but one at a time. A malformed update costs only
  // itself; any other error, or one from `on_row`, ends the replay.
  absl::Status Run(const std::function<absl::Status(const Row&)>& on_row);

  // Whether a recording has gone on to another version of a map, and the replay has not.
  bool missed_a_version() const { return missed_a_version_; }

 private:
  Replayer(client::Session session, Setup setup, formats::LogReader& log);

  absl::Status Advance();
  absl::Status MakeRow(absl::StatusOr<v1::UpdateResponse>& outcome);
  absl::Status Command();
  // Refuses a reset that names other maps than the earlier ones did, unless it marks a new version.
  absl::Status NoteMapsOf(const v1::ResetRequest& reset);

  client::Session session_;
  Setup setup_;
  formats::LogReader* log_;
  // The next to send, unless the log has ended.
  v1::RecordedRequest request_;
  bool ended_ = false;
  // Empty until a reset of the recording has named some.
  std::vector<std::string> recorded_maps_;
  bool missed_a_version_ = false;
  Row row_;
};

}  // namespace fleetloc::replay
