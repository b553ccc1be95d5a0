#include "client/calibrate/surveyor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status_macros.h"
#include "core/geometry/covariance_matrix.h"
#include "core/localizer/map_tables.h"

namespace fleetloc::calibrate {
namespace {

// In metres plus radians. Closer fixes only repeat each other's errors.
constexpr double kLeastFixExtent = 0.03;
// Stamps jitter by less, and a track cannot be interpolated over more.
constexpr double kLongestClockStepS = 2;
// Longer than any lidar's delay. After that, a robot that stands shows nothing new.
constexpr double kSettlingS = 1.5;
constexpr double kStandingExtent = 1e-4;
// The localizer's pose is a compromise between the lidars and the wheels.
constexpr Covariance kAroundEstimate = Covariance::FromSigmas(0.08, 0.04);
// Stands for no knowledge, in a direction that the scan does not fix. The fit measures the noise in
// the others.
constexpr Covariance kUnfixed = Covariance::FromSigmas(0.2, 0.1);
// With less of a scan on the walls, it may have been aligned by the wrong things.
constexpr double kLeastAgreement = 0.4;

bool IsPlaced(const Estimate& estimate) {
  // The scans then follow the map, and only the wheels object.
  const bool mounted_wrongly =
      std::ranges::contains(estimate.findings, Finding::Kind::kMountContradictsOdometry,
                            &Finding::kind) &&
      estimate.map_fit > 0.8;
  return estimate.state == State::kTracking || mounted_wrongly;
}

}  // namespace

absl::StatusOr<Surveyor> Surveyor::Create(std::shared_ptr<const PreparedMap> map,
                                          v1::Options options, const Prior& prior) {
  if (!map->tables().has_walls()) {
    return absl::FailedPreconditionError("the map has no grid or floor plan to calibrate by");
  }
  options.mutable_refinement()->set_undo_delay(v1::RefinementOptions::UNDO_DELAY_NEVER);
  FLEETLOC_ASSIGN_OR_RETURN(Localizer localizer, Localizer::Create(map, options, 0, prior));
  return Surveyor(std::move(map), std::move(options), std::move(localizer));
}

Surveyor::Surveyor(std::shared_ptr<const PreparedMap> map, v1::Options options, Localizer localizer)
    : map_(std::move(map)),
      options_(std::move(options)),
      localizer_(std::move(localizer)),
      drive_{.stints = {{}}, .map_cell_m = map_->tables().walls().layout().resolution_m} {}

size_t Surveyor::AddLidar(const Pose& stated_mount) {
  drive_.mounts.push_back(stated_mount);
  drive_.stints.back().tracks.emplace_back();
  lidars_.emplace_back();
  return lidars_.size() - 1;
}

absl::Status Surveyor::Add(const Observation& observation, std::span<const size_t> lidars) {
  FLEETLOC_RETURN_IF_ERROR(localizer_.Update(observation));
  const double clock_step_s = observation.stamp_s - odometer_.stamp_s.value_or(observation.stamp_s);
  const Movement wheels = odometer_.Advance(observation, options_.motion().max_speed_m_s());
  const uint32_t jump_count = localizer_.estimate().jump_count;
  if (std::exchange(jump_count_, jump_count) != jump_count ||
      wheels.source == Movement::Source::kJumped || std::abs(clock_step_s) > kLongestClockStepS) {
    StartStint();
  }
  odom_from_base_ = odom_from_base_ * wheels.moved;
  standing_s_ = Extent(wheels.moved) < kStandingExtent ? standing_s_ + wheels.elapsed_s : 0;
  for (size_t i = 0; i < observation.scans.size(); ++i) {
    AddScan(observation.scans[i], lidars[i], observation.stamp_s, wheels);
  }
  return absl::OkStatus();
}

void Surveyor::StartStint() {
  if (drive_.stints.back().fixes.empty()) drive_.stints.pop_back();
  drive_.stints.push_back({std::vector<Track>(lidars_.size())});
  for (Lidar& lidar : lidars_) lidar.stamp_s.reset();
}

void Surveyor::AddScan(const Scan& scan, size_t index, double stamp_s, const Movement& wheels) {
  Lidar& lidar = lidars_[index];
  const double period_s = std::max(0.0, stamp_s - lidar.stamp_s.value_or(stamp_s));
  if (lidar.stamp_s && period_s < kLongestClockStepS) {
    drive_.scan_period_s += (period_s - drive_.scan_period_s) / ++period_count_;
  }
  stamp_s = std::max(stamp_s, lidar.stamp_s.value_or(stamp_s));
  lidar.stamp_s = stamp_s;

  const bool placed = IsPlaced(localizer_.estimate());
  ++scan_count_;
  placed_count_ += placed;
  const std::optional<GaussianPose> pose = placed && standing_s_ < kSettlingS
                                               ? Align(scan, wheels.velocity, lidar.wall_depth)
                                               : std::nullopt;
  const bool after_gap = std::exchange(lidar.left_out, !pose) || period_s > kLongestClockStepS;
  if (!pose) return;

  // An error in the velocity shifts the two halves of a sweep in opposite ways, and its middle not.
  const double half_sweep_s = scan.time_increment_s * scan.ranges_m.size() / 2;
  Stint& stint = drive_.stints.back();
  // A mount that wavers is taken for the first one.
  const Pose restated = scan.mount.planar() * Inverse(drive_.mounts[index]);
  stint.tracks[index].Add(stamp_s + half_sweep_s,
                          pose->mean * Integrate(wheels.velocity, half_sweep_s) * restated,
                          after_gap);
  if (wheels.IsKnown() &&
      Extent(Between(lidar.odom_from_last_fix, odom_from_base_)) >= kLeastFixExtent) {
    lidar.odom_from_last_fix = odom_from_base_;
    stint.fixes.push_back({index, stint.tracks[index].size() - 1, stamp_s, odom_from_base_, *pose});
  }
}

std::optional<GaussianPose> Surveyor::Align(const Scan& scan, const Twist& velocity,
                                            WallDepth& wall_depth) {
  const DistanceField& walls = map_->tables().walls();
  beams_.Assign({&scan, 1}, velocity,
                {options_.scan().min_range_m(), options_.scan().max_range_m()});
  const View::Part part{scan.ranges_m.size()};
  view_.Assign(beams_, {&part, 1}, {.wall_depth_m = wall_depth.depth_m});
  if (!view_.usable()) return std::nullopt;

  // The second time, the start has no pull left.
  Alignment aligned{.pose = {localizer_.estimate().map_from_base.value_or(Pose{})}};
  for (int pass = 0; pass < 2; ++pass) {
    const Pose start = aligned.pose.mean;
    aligned = aligner_.Align(walls, view_.patches(), {start, kAroundEstimate}, start);
  }
  if (aligned.agreement < kLeastAgreement) return std::nullopt;
  if (walls.drawn()) wall_depth.Learn(aligned.overshoot_m);
  const Eigen::Matrix3d unfixed = Eigen::Matrix3d::Map(aligned.prior_share.data());
  return GaussianPose{aligned.pose.mean,
                      ToCovariance(unfixed * ToMatrix(kUnfixed) * unfixed.transpose())};
}

}  // namespace fleetloc::calibrate
