#include "client/formats/ros/scan_assembler.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/io/plausible.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::formats {
namespace {

constexpr size_t kMaxWaitingScans = 500;

double SweepSeconds(const LaserScan& message) {
  return message.scan ? message.scan->time_increment_s() * message.scan->ranges_m_size() : 0;
}

// The velocity that drives `step` in `duration_s`, unless no robot could.
std::optional<Twist> PossibleVelocity(const Pose& step, double duration_s) {
  constexpr double kFastest = 10;
  const Twist velocity = VelocityOf(step, duration_s);
  if (std::hypot(velocity.forward_m_s, velocity.left_m_s, velocity.turn_rad_s) < kFastest)
    return velocity;
  return std::nullopt;
}

Joint JointOf(const std::string& base, FrameTree::Path mount, const Moment& moment) {
  Joint joint = {.frame = mount.empty() ? base : mount.back().end(),
                 .parent = base,
                 .base_from_lidar = Follow(mount, moment)};
  // Otherwise the lidar is the base or above it, and has no parent within the robot.
  if (!mount.empty() && mount.back().to_child) {
    joint.parent = mount.back().link->parent;
    mount.pop_back();
    joint.base_from_parent = Follow(mount, moment);
  }
  return joint;
}

}  // namespace

std::string AtStamp(double stamp_s) { return absl::StrFormat("stamp %.3f", stamp_s); }

bool ScanAssembler::CheckPlausible(const StampedTransform& transform) {
  if (IsPlausible(transform.parent_from_child)) return true;
  notes_.Count(absl::StrCat("skipped a pose of ", Quoted(transform.child), " in ",
                            Quoted(transform.header.frame), " that is not finite or is absurd"),
               AtStamp(transform.header.stamp_s));
  return false;
}

bool ScanAssembler::AddScan(const WireReader& message, double arrival_s) {
  std::optional<LaserScan> scan = DecodeLaserScan(message);
  if (!scan) return false;
  // Scans of several lidars overlap by up to a sweep.
  const double overlap_s = last_scan_ && last_scan_->frame == scan->header.frame ? 0 : 0.25;
  const bool stepped_back = last_scan_ && scan->header.stamp_s < last_scan_->stamp_s - overlap_s;
  last_scan_ = scan->header;
  waiting_.push_back({*std::move(scan), arrival_s, stepped_back});
  return true;
}

bool ScanAssembler::AddTf(const WireReader& message, bool is_static, double arrival_s) {
  const std::optional<std::vector<StampedTransform>> transforms = DecodeTf(message);
  if (!transforms) return false;
  for (const StampedTransform& transform : *transforms) {
    if (CheckPlausible(transform) && !tree_.Add(transform, is_static, arrival_s)) {
      notes_.Add(absl::StrCat("ignored the tf frames past the limit of ", FrameTree::kMaxLinks));
    }
  }
  return true;
}

bool ScanAssembler::AddOdometry(const WireReader& message, double arrival_s) {
  const std::optional<StampedTransform> pose = DecodeOdometry(message);
  if (!pose) return false;
  if (!topic_sample_) topic_sample_ = pose;
  if (CheckPlausible(*pose))
    topic_history_.Add({pose->header.stamp_s, arrival_s}, pose->parent_from_child);
  return true;
}

absl::Status ScanAssembler::Prepare(const std::string& scan_frame) {
  if (mounts_.contains(scan_frame)) return absl::OkStatus();
  RobotFrames frames;
  if (frames_) {
    frames = *frames_;
  } else if (topic_sample_) {
    frames = FramesOfOdometry(tree_, *topic_sample_, names_);
  } else if (!names_.required.odom_topic.empty()) {
    return absl::NotFoundError(absl::StrCat("no odometry on ", Quoted(names_.required.odom_topic)));
  } else {
    FLEETLOC_ASSIGN_OR_RETURN(frames, FindFramesInTf(tree_, scan_frame, names_));
  }
  FLEETLOC_ASSIGN_OR_RETURN(FrameTree::Path mount, FindMount(tree_, frames.base, scan_frame));
  mounts_[scan_frame] = std::move(mount);
  frames_ = std::move(frames);
  return absl::OkStatus();
}

const TransformHistory& ScanAssembler::odometry() const {
  return frames_->moving ? frames_->moving->link->history : topic_history_;
}

std::optional<OdometrySample> ScanAssembler::NewestOdometry() const {
  if (!frames_ || odometry().empty()) return std::nullopt;
  const Moment& moment = odometry().newest_moment();
  const std::optional<Pose> pose = ToBase(odometry().newest(), moment);
  return pose ? std::optional(OdometrySample{moment, *pose}) : std::nullopt;
}

std::optional<Pose> ScanAssembler::ToBase(const std::optional<Transform>& moving,
                                          const Moment& moment) const {
  if (!moving) return std::nullopt;
  const Transform odom_from_base =
      Follow(frames_->before, moment) *
      (frames_->moving ? frames_->moving->Directed(*moving) : *moving) *
      Follow(frames_->after, moment);
  return IsPlausible(odom_from_base) ? std::optional(ToPose(odom_from_base)) : std::nullopt;
}

std::optional<Pose> ScanAssembler::OdometryAt(const Moment& moment) const {
  return frames_ ? ToBase(odometry().Near(moment), moment) : std::nullopt;
}

bool ScanAssembler::MustWait(const WaitingScan& scan, double now_s) {
  // The recorder's clock can step back too.
  if (std::abs(now_s - scan.arrival_s) > patience_s_ || waiting_.size() > kMaxWaitingScans)
    return false;
  if (scan.stepped_back || !Prepare(scan.message.header.frame).ok() || odometry().empty())
    return true;
  const double stamp_s = scan.message.header.stamp_s;
  return odometry().newest_moment().stamp_s < stamp_s + std::max(SweepSeconds(scan.message), 0.0) ||
         !odometry().Around({stamp_s, scan.arrival_s});
}

std::optional<absl::Status> ScanAssembler::Next(double now_s, v1::UpdateRequest& update) {
  if (waiting_.empty() || MustWait(waiting_.front(), now_s)) return std::nullopt;
  WaitingScan scan = std::move(waiting_.front());
  waiting_.pop_front();

  // A scan is sent when its sweep ends, and stamped with the beginning.
  const double sweep_s = SweepSeconds(scan.message);
  const Moment moment = {scan.message.header.stamp_s, scan.arrival_s - std::abs(sweep_s)};
  update.Clear();
  joint_.reset();
  update.set_stamp_s(moment.stamp_s);
  absl::Status status = FillScan(scan.message, moment, update);
  if (frames_) status.Update(FillOdometry(moment, sweep_s, update));
  return status;
}

absl::Status ScanAssembler::FillScan(LaserScan& message, const Moment& moment,
                                     v1::UpdateRequest& update) {
  FLEETLOC_RETURN_IF_ERROR(Prepare(message.header.frame));
  const FrameTree::Path& mount = mounts_.at(message.header.frame);
  FrameTree::Path used = mount;
  if (frames_->moving) used.push_back(*frames_->moving);
  for (const std::string& conflict : tree_.DescribeConflicts(used)) notes_.Add(conflict);

  const Transform base_from_lidar = Follow(mount, moment);
  if (!(Distance(base_from_lidar, Transform()) <= kMaxMountMetres)) {
    return absl::InvalidArgumentError(
        absl::StrCat("tf puts the lidar ", Quoted(message.header.frame), " over ", kMaxMountMetres,
                     " m from ", Quoted(frames_->base), "; check --base-frame"));
  }
  if (!message.scan) {
    return absl::InvalidArgumentError(
        absl::StrCat("a scan has absurd angles or over ", kMaxBeams, " beams"));
  }
  v1::Scan& scan = *update.add_scans() = *std::move(message.scan);
  *scan.mutable_mount() = ToMount(base_from_lidar);
  joint_ = JointOf(frames_->base, mount, moment);
  return absl::OkStatus();
}

absl::Status ScanAssembler::FillOdometry(const Moment& moment, double sweep_s,
                                         v1::UpdateRequest& update) {
  std::optional<Pose> odom_from_base = OdometryAt(moment);
  if (!odom_from_base) {
    odom_from_base = ToBase(odometry().NearArrival(moment), moment);
    if (!odom_from_base) {
      return absl::NotFoundError(absl::StrCat("no odometry from ", Quoted(frames_->odom), " to ",
                                              Quoted(frames_->base), " at the time of a scan"));
    }
    notes_.Count("a scan's stamp is far from the odometry's, so they were paired by arrival",
                 AtStamp(moment.stamp_s));
  }
  *update.mutable_odometry() = ToProto(*odom_from_base);

  if (sweep_s == 0) return absl::OkStatus();
  const Moment end = {moment.stamp_s + sweep_s, moment.arrival_s + sweep_s};
  const std::optional<Pose> at_end = ToBase(odometry().Around(end), end);
  if (at_end && odometry().Around(moment)) {
    const std::optional<Twist> velocity =
        PossibleVelocity(Between(*odom_from_base, *at_end), sweep_s);
    if (velocity) *update.mutable_velocity() = ToProto(*velocity);
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::formats
