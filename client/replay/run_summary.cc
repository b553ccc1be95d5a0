#include "client/replay/run_summary.h"

#include <algorithm>
#include <cmath>

#include "proto/convert.h"
#include "proto/names.h"

namespace fleetloc::replay {
namespace {

bool HasFinding(const v1::Estimate& estimate, v1::Finding::Kind kind) {
  return std::ranges::count(estimate.findings(), kind, &v1::Finding::kind) > 0;
}

// The fit is also 0 without measurements, and low when sightings alone are wrong.
bool WasHeldAgainstMap(const v1::Estimate& estimate) {
  const v1::Diagnostics& diagnostics = estimate.diagnostics();
  if (diagnostics.blocked_fraction() + diagnostics.through_wall_fraction() > 0) return true;
  if (HasFinding(estimate, v1::Finding::KIND_SIGHTINGS_CONTRADICTED) ||
      HasFinding(estimate, v1::Finding::KIND_BLIND_LIDAR)) {
    return false;
  }
  return estimate.map_fit() > 0 || HasFinding(estimate, v1::Finding::KIND_MISSING_MAP);
}

void KeepLatestOfLidar(const v1::Finding& finding, std::vector<v1::Finding>& lidars) {
  // A mount that moves would make a new lidar of each scan.
  constexpr size_t kMaxLidars = 4;
  const Pose mount = FromProto(finding.lidar_mount());
  const auto same = std::ranges::find_if(lidars, [&](const v1::Finding& known) {
    const Pose other = FromProto(known.lidar_mount());
    return Distance(mount, other) + AngleBetween(mount, other) < 0.01;
  });
  if (same != lidars.end()) {
    *same = finding;
  } else if (lidars.size() < kMaxLidars) {
    lidars.push_back(finding);
  }
}

}  // namespace

void RunSummary::Add(const Row& row) {
  const v1::Estimate& estimate = row.estimate;
  const double before_s = time_s_;
  // The stamp may be why the update was refused.
  if (row.refusal.ok()) time_s_ = clock_.TimeOf(estimate.stamp_s());
  ++rows_;
  refused_rows_ += !row.refusal.ok();
  if (estimate.has_pose()) ++rows_by_map_[estimate.map()];
  AddFindings(estimate);
  AddState(estimate);
  if (row.refusal.ok()) AddFit(estimate, time_s_ - before_s);
  last_state_ = estimate.state();
}

void RunSummary::AddFindings(const v1::Estimate& estimate) {
  for (const v1::Finding::Kind kind : FindingKinds(estimate)) {
    if (!v1::Finding::Kind_IsValid(kind)) continue;
    FindingTally& tally = findings_[kind];
    if (tally.rows++ == 0) tally.first_s = time_s_;
    tally.came_with_loss |= estimate.state() == v1::STATE_LOST && last_state_ != v1::STATE_LOST;
    for (const v1::Finding& finding : estimate.findings()) {
      if (finding.kind() == kind && finding.has_lidar_mount())
        KeepLatestOfLidar(finding, tally.lidars);
    }
  }
}

void RunSummary::AddState(const v1::Estimate& estimate) {
  if (v1::State_IsValid(estimate.state())) ++rows_in_state_[estimate.state()];
  if (estimate.state() == v1::STATE_TRACKING) {
    if (!found_s_) found_s_ = time_s_;
    lapse_ = {
        .from_s = time_s_, .map_from_base = FromProto(estimate.pose()), .map = estimate.map()};
  } else if (found_s_) {
    lapse_.duration_s = time_s_ - lapse_.from_s;
    if (!longest_lapse_ || lapse_.duration_s > longest_lapse_->duration_s) longest_lapse_ = lapse_;
  }
  rows_since_found_ += found_s_.has_value();
}

void RunSummary::AddFit(const v1::Estimate& estimate, double step_s) {
  // A changed floor makes the state ambiguous, so such poses count while they follow on from a
  // promised one. Any other guess would blame a place where the robot never was.
  if (estimate.state() == v1::STATE_TRACKING || estimate.state() == v1::STATE_ODOMETRY_ONLY) {
    credible_jump_count_ = estimate.jump_count();
  } else if (estimate.state() != v1::STATE_AMBIGUOUS) {
    credible_jump_count_.reset();
  }
  if (!WasHeldAgainstMap(estimate)) return;
  ++fitted_rows_;
  map_fit_sum_ += estimate.map_fit();
  // One scan says nothing about a pause before it.
  constexpr double kLongestStepS = 1;
  if (credible_jump_count_ == estimate.jump_count()) {
    misfits_.Add(estimate, time_s_, std::min(step_s, kLongestStepS));
  }
}

size_t RunSummary::rows_with(v1::Finding::Kind kind) const {
  const auto tally = findings_.find(kind);
  return tally == findings_.end() ? 0 : tally->second.rows;
}

std::optional<double> RunSummary::mean_map_fit() const {
  return fitted_rows_ == 0 ? std::nullopt : std::optional(map_fit_sum_ / fitted_rows_);
}

}  // namespace fleetloc::replay
