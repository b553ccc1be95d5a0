#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "client/sdk/client.h"
#include "core/geometry/pose.h"

namespace fleetloc::client {

// Where the robot is now, by the server's last word and the odometry since.
struct Fix {
  // map_from_odom composed with the odometry that was asked about.
  Pose map_from_base;
  Pose map_from_odom;
  // The estimate's state, except that tracking turns into odometry_only when it is too old.
  v1::State state = v1::STATE_UNSPECIFIED;
  // Since the update behind the estimate was submitted, by the robot's steady clock.
  double age_s = 0;
  // How far the odometry is from where it was at that update, in a straight line.
  double distance_m = 0;
  // Its `map` names the floor that the poses above are on.
  v1::Estimate estimate;
};

struct TrackerConfig {
  std::chrono::milliseconds max_tracking_age = std::chrono::seconds(2);
  // Called on the tracker's thread with every reply, which Locate already reflects.
  std::function<void(const v1::Estimate&)> on_estimate;
};

// A session for a robot that drives: no method waits for the network, and a dead link, a restarted
// server or a lost session is ridden out.
//
// A thread sends one update at a time, always the newest, so there is no backlog after an outage.
// If the server has forgotten the session, it is started again from the last tracked pose. After
// someone else's reset the tracker is shut out, unless no update follows that reset for two
// seconds: then it was an operator's correction, and the tracker goes on from it.
//
// Thread-safe.
class Tracker {
 public:
  // Resets the session as soon as the server can be reached. The prior is where the robot is at the
  // first update, however far it has driven by then.
  Tracker(const Client& client, v1::ResetRequest reset, TrackerConfig config = {});
  // Cancels the call under way. The session stays on the server.
  ~Tracker();

  // Replaces the update that waits to be sent, if any. Session, epoch and sequence are filled in.
  // Returns InvalidArgument without odometry, since nothing else can bridge a dropped update.
  absl::Status Submit(v1::UpdateRequest update);

  // Starts again with another prior, other maps or options. The prior is where the robot is at the
  // next update, and there is no fix until the server has answered one.
  void Reset(v1::ResetRequest reset);

  // Empty before the first pose, and from a change of the odometry's epoch until its first reply.
  std::optional<Fix> Locate(const Pose& odom_from_base) const;

  // How the last call ended. Whatever the error, the tracker keeps trying.
  absl::Status status() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc::client
