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
// Two seconds of a large lidar.
constexpr size_t kMaxWaitingBytes = size_t{128} << 20;

// From the stamp to the far end of the sweep, which may lie before it.
double SweepSeconds(const LidarMessage& message) {
  const SweepTimes sweep = message.sweep().value_or(SweepTimes());
  return sweep.end_s >= -sweep.start_s ? sweep.end_s : sweep.start_s;
}

// The velocity that drives `step` in `duration_s`, unless no robot could.
std::optional<Twist> PossibleVelocity(const Pose& step, double duration_s) {
  constexpr double kFastest = 10;
  const Twist velocity = VelocityOf(step, duration_s);
  if (std::hypot(velocity.forward_m_s, velocity.left_m_s, velocity.turn_rad_s) < kFastest)
    return velocity;
  return std::nullopt;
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

bool ScanAssembler::AddScan(LidarType type, const WireReader& message, double arrival_s) {
  std::optional<LidarMessage> scan = DecodeLidarMessage(type, message);
  if (!scan) return false;
  // Scans of several lidars overlap by up to a sweep.
  const double overlap_s = last_scan_ && last_scan_->frame == scan->header.frame ? 0 : 0.25;
  const bool stepped_back = last_scan_ && scan->header.stamp_s < last_scan_->stamp_s - overlap_s;
  last_scan_ = scan->header;
  waiting_bytes_ += scan->MemoryBytes();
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
  FLEETLOC_ASSIGN_OR_RETURN(LidarMount mount,
                            FindMount(tree_, frames.base, scan_frame, names_.required.mounts));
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
  if (std::abs(now_s - scan.arrival_s) > patience_s_ || waiting_.size() > kMaxWaitingScans ||
      waiting_bytes_ > kMaxWaitingBytes) {
    return false;
  }
  if (scan.stepped_back || !Prepare(scan.message.header.frame).ok() || odometry().empty())
    return true;
  const double stamp_s = scan.message.header.stamp_s;
  const double end_s = scan.message.sweep().value_or(SweepTimes()).end_s;
  return odometry().newest_moment().stamp_s < stamp_s + std::max(end_s, 0.0) ||
         !odometry().Around({stamp_s, scan.arrival_s});
}

std::optional<absl::Status> ScanAssembler::Next(double now_s, v1::UpdateRequest& update) {
  if (waiting_.empty() || MustWait(waiting_.front(), now_s)) return std::nullopt;
  WaitingScan scan = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= scan.message.MemoryBytes();

  // A message is sent when its sweep ends.
  const double sweep_s = SweepSeconds(scan.message);
  const double end_s = scan.message.sweep().value_or(SweepTimes()).end_s;
  const Moment moment = {scan.message.header.stamp_s, scan.arrival_s - end_s};
  update.Clear();
  joint_.reset();
  update.set_stamp_s(moment.stamp_s);
  absl::Status status = FillScan(scan.message, moment, update);
  if (frames_) status.Update(FillOdometry(moment, sweep_s, update));
  return status;
}

// Absent unless the odometry covers the sweep without a leap.
std::optional<SweepPoses> ScanAssembler::PosesDuring(const SweepTimes& sweep,
                                                     const Moment& moment) const {
  const bool by_stamp = odometry().Near(moment).has_value();
  const auto pose_after = [&](double after_s) {
    const Moment then = {moment.stamp_s + after_s, moment.arrival_s + after_s};
    return ToBase(by_stamp ? odometry().Around(then) : odometry().NearArrival(then), then);
  };
  const std::optional<Pose> at_stamp = pose_after(0);
  const double longest_s = std::max(std::abs(sweep.start_s), std::abs(sweep.end_s));
  SweepPoses poses;
  for (size_t i = 0; i < poses.size(); ++i) {
    const std::optional<Pose> pose = pose_after(std::lerp(sweep.start_s, sweep.end_s, 0.5 * i));
    if (!at_stamp || !pose) return std::nullopt;
    poses[i] = Between(*at_stamp, *pose);
    if (!PossibleVelocity(poses[i], longest_s)) return std::nullopt;
  }
  return poses;
}

absl::Status ScanAssembler::FillScan(LidarMessage& message, const Moment& moment,
                                     v1::UpdateRequest& update) {
  const std::string& frame = message.header.frame;
  if (message.type == LidarType::kCloud) FLEETLOC_RETURN_IF_ERROR(CheckNotWorldFrame(frame));
  FLEETLOC_RETURN_IF_ERROR(Prepare(frame));
  const LidarMount& mount = mounts_.at(frame);
  FrameTree::Path used = mount.path;
  if (frames_->moving) used.push_back(*frames_->moving);
  for (const std::string& conflict : tree_.DescribeConflicts(used)) notes_.Add(conflict);

  Joint joint = mount.At(moment);
  if (!(Distance(joint.base_from_lidar, Transform()) <= kMaxMountMetres)) {
    return absl::InvalidArgumentError(absl::StrCat("tf puts the lidar ", Quoted(frame), " over ",
                                                   kMaxMountMetres, " m from ",
                                                   Quoted(frames_->base), "; check --base-frame"));
  }
  FLEETLOC_RETURN_IF_ERROR(message.content.status());
  if (const auto* cloud = std::get_if<PointCloud>(&*message.content)) {
    FLEETLOC_RETURN_IF_ERROR(CheckOnRobot(mount, *frames_));
    *update.add_scans() =
        ReduceCloud(*cloud, joint.base_from_lidar,
                    cloud->sweep ? PosesDuring(*cloud->sweep, moment) : std::nullopt,
                    names_.required.height_band);
  } else {
    v1::Scan& scan = *update.add_scans() = std::get<v1::Scan>(*std::move(message.content));
    *scan.mutable_mount() = ToMount(joint.base_from_lidar);
  }
  joint_ = std::move(joint);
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
