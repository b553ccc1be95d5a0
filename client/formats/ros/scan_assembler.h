#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/formats/io/notes.h"
#include "client/formats/ros/cloud_reduction.h"
#include "client/formats/ros/frame_tree.h"
#include "client/formats/ros/joint.h"
#include "client/formats/ros/lidar_message.h"
#include "client/formats/ros/names.h"
#include "client/formats/ros/robot_frames.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::formats {

struct OdometrySample {
  Moment moment;
  Pose odom_from_base;
};

// Turns a robot's messages, from a bag or live, into updates: each scan with its mount and with the
// odometry at its stamp. A point cloud becomes a scan on the way. Scans come out in the order in
// which they went in, each as soon as the odometry has caught up with it.
class ScanAssembler {
 public:
  // A scan waits at most `patience_s` for its odometry, in the time of the arrivals.
  ScanAssembler(NameChoices names, double patience_s)
      : names_(std::move(names)), patience_s_(patience_s) {}
  // It holds pointers into its own tree.
  ScanAssembler(const ScanAssembler&) = delete;
  ScanAssembler& operator=(const ScanAssembler&) = delete;

  // These return false for a message that cannot be decoded. Garbage in one is skipped with a note.
  bool AddScan(LidarType type, const WireReader& message, double arrival_s);
  bool AddTf(const WireReader& message, bool is_static, double arrival_s);
  // From the first call on, odometry comes from these messages instead of tf.
  bool AddOdometry(const WireReader& message, double arrival_s);

  // Tell of messages that are still to come, so that the scans before them can be used.
  void ExpectTransform(const StampedTransform& transform, bool is_static) {
    tree_.Add(transform, is_static, std::nullopt);
  }
  void ExpectOdometry(const StampedTransform& pose) { topic_sample_ = pose; }

  // Finds the frames and the mount for a lidar, or says what is missing.
  absl::Status Prepare(const std::string& scan_frame);
  // Of a lidar that has been prepared.
  const LidarMount& mount(const std::string& scan_frame) const { return mounts_.at(scan_frame); }

  // Overwrites `update` with the oldest scan if that need not wait any longer. An infinite `now_s`
  // ends all waiting. The result says what the update has to do without, such as its odometry.
  std::optional<absl::Status> Next(double now_s, v1::UpdateRequest& update);

  // These are absent until a lidar has been prepared.
  const std::optional<RobotFrames>& frames() const { return frames_; }
  std::optional<OdometrySample> NewestOdometry() const;
  std::optional<Pose> OdometryAt(const Moment& moment) const;

  // Of the lidar whose scan Next gave last; absent if that update had no scan.
  const std::optional<Joint>& joint() const { return joint_; }

  const FrameTree& tree() const { return tree_; }
  Notes& notes() { return notes_; }

 private:
  struct WaitingScan {
    LidarMessage message;
    double arrival_s = 0;
    // Its stamp is earlier than the last one's, so the odometry may not have caught up with it
    // although it seems to have.
    bool stepped_back = false;
  };

  const TransformHistory& odometry() const;
  bool MustWait(const WaitingScan& scan, double now_s);
  std::optional<Pose> ToBase(const std::optional<Transform>& moving, const Moment& moment) const;
  absl::Status FillOdometry(const Moment& moment, double sweep_s, v1::UpdateRequest& update);
  std::optional<SweepPoses> PosesDuring(const SweepTimes& sweep, const Moment& moment) const;
  absl::Status FillScan(LidarMessage& message, const Moment& moment, v1::UpdateRequest& update);
  bool CheckPlausible(const StampedTransform& transform);

  const NameChoices names_;
  const double patience_s_;
  Notes notes_;

  FrameTree tree_;
  std::optional<StampedTransform> topic_sample_;
  TransformHistory topic_history_;

  std::optional<RobotFrames> frames_;
  std::map<std::string, LidarMount> mounts_;

  std::deque<WaitingScan> waiting_;
  size_t waiting_bytes_ = 0;
  std::optional<Header> last_scan_;
  std::optional<Joint> joint_;
};

// Where something happened, for a note.
std::string AtStamp(double stamp_s);

}  // namespace fleetloc::formats
