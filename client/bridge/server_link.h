#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/bridge/config.h"
#include "client/sdk/client.h"
#include "client/sdk/tracker.h"
#include "core/geometry/pose.h"

namespace fleetloc::bridge {

// Keeps the robot's session on the server supplied with its maps, its poses and its scans. No
// method waits for the network. Times are seconds of a steady clock.
class ServerLink {
 public:
  // `on_estimate` is called on another thread, and its caller must then call Answered.
  ServerLink(const Config& config, client::Client client,
             std::function<void(const v1::Estimate&)> on_estimate);

  // The robot keeps its pose on the new map, as in AMCL.
  void SetMap(v1::Map map);
  // `odom_from_base` is the odometry at which the pose held, if that is known.
  void SetPose(const GaussianPose& pose, const std::optional<Pose>& odom_from_base);

  // `update` must have odometry. Returns whether the session starts again from a given pose with
  // it. Without a map the update is dropped.
  bool Send(v1::UpdateRequest update, const std::optional<Pose>& map_from_odom, double now_s);
  void Answered(double now_s);
  // Call it several times a second.
  void Poll(double now_s);

  // What to call the estimate's map: its name on the server, or its label if there are several.
  // Empty until the server has the maps, and among several until there is a pose.
  std::string MapOf(const v1::Estimate& estimate) const;
  // Empty if all is well.
  std::string Problem(double now_s) const;

 private:
  struct Prepared {
    std::vector<MapSource> maps;
    absl::StatusOr<std::vector<std::string>> names;
    // Where the server last tracked this robot on one of those maps.
    std::optional<Pose> last_pose;
  };
  struct GivenPose {
    GaussianPose pose;
    std::optional<Pose> odom_from_base;
  };

  void StartPreparing();
  void Adopt(const Prepared& prepared);
  bool Restart(const Pose& odom_from_base, const std::optional<Pose>& map_from_odom);
  void SubmitNext(double now_s);

  const Config& config_;
  const client::Client client_;
  const std::function<void(const v1::Estimate&)> on_estimate_;

  std::vector<MapSource> maps_;
  bool must_prepare_ = false;
  double next_preparation_s_ = 0;
  std::future<Prepared> preparing_;
  absl::Status preparation_;
  // On the server, once it has them all.
  std::vector<std::string> map_names_;

  bool must_restart_ = true;
  std::optional<GivenPose> given_pose_;
  std::optional<client::Tracker> tracker_;

  // A tracker keeps only the newest update, which would starve one of several lidars.
  std::deque<v1::UpdateRequest> outbox_;
  std::optional<double> unanswered_since_s_;
};

}  // namespace fleetloc::bridge
