#pragma once

#include <cstdint>
#include <optional>
#include <string>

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
  // The name or digest of a loaded map.
  std::string map;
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

  // Goes on to the next update, or returns false at the end of the log. A malformed update costs
  // only itself; any other error ends the replay.
  absl::StatusOr<bool> Step();

  const Row& row() const { return row_; }

 private:
  Replayer(client::Session session, Setup setup, formats::LogReader& log);

  absl::Status Update(v1::UpdateRequest& update);
  absl::Status Command();

  client::Session session_;
  Setup setup_;
  formats::LogReader* log_;
  v1::RecordedRequest request_;
  // Whether `request_` was read and not yet sent.
  bool holding_ = false;
  std::string recorded_map_;
  Row row_;
};

}  // namespace fleetloc::replay
