#include "core/localizer/health.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

using Kind = Finding::Kind;

constexpr double kBlindM = 0.5;
constexpr double kBlindS = 1;
// Not one, because a robot may send the scans of a working and a failed lidar in turn.
constexpr uint32_t kBlindScans = 3;

// Good maps have under a tenth of a view pass through walls, end in the unknown or end early.
constexpr float kStaleShare = 0.25F;
constexpr float kMissingShare = 0.4F;
constexpr float kBlockedShare = 0.4F;
constexpr double kNotableKidnapProbability = 0.1;

void RaiseSensorFindings(const Symptoms& symptoms, Findings& findings) {
  if (symptoms.sweeps.frozen) {
    findings.Raise(Kind::kFrozenLidar);
    findings.frozen_mount = *symptoms.sweeps.frozen;
  }
  const WheelCheck& check = symptoms.wheel_check;
  if (check.MountContradicts()) {
    findings.Raise(Kind::kMountContradictsOdometry);
  } else if (const WheelFault fault = check.Fault(); fault != WheelFault::kNone) {
    findings.Raise(fault == WheelFault::kFrozen ? Kind::kFrozenWheels : Kind::kSlippingWheels);
  }
  if (symptoms.wheels.source == Movement::Source::kJumped) findings.Raise(Kind::kOdometryRestarted);
  if (symptoms.kidnap_probability > kNotableKidnapProbability) {
    findings.Raise(Kind::kMayHaveBeenCarried);
  }
}

}  // namespace

void Health::Observe(const Symptoms& symptoms) {
  const Movement& wheels = symptoms.wheels;
  const Markers& markers = symptoms.measurements.markers();
  const bool has_view = symptoms.measurements.view().usable();
  findings.Age(wheels.elapsed_s);
  RaiseSensorFindings(symptoms, findings);

  blind_m += Distance(Pose{}, wheels.moved);
  blind_s += wheels.elapsed_s;
  blind_scans = std::min(blind_scans + symptoms.scanned, kBlindScans);
  if (has_view || symptoms.in_open || markers.has_news() ||
      (!symptoms.has_lidar && !markers.empty())) {
    blind_m = blind_s = blind_scans = 0;
  }
  if (blind_scans == kBlindScans && !symptoms.sweeps.scans.empty())
    findings.Raise(Kind::kBlindLidar);
  if (symptoms.posterior.empty()) return;

  const Hypothesis& leader = symptoms.posterior.leader();
  if (markers.has_sightings()) {
    explained_sightings =
        std::lerp(explained_sightings, markers.ExplainedSightings(leader.map_from_base.mean), 0.2F);
    if (explained_sightings < 0.5F) findings.Raise(Kind::kSightingsContradicted);
  }
  if (!has_view) return;
  // Over about two metres, or three seconds of standing.
  const float rate = std::min(1.0, Extent(wheels.moved) / 2 + 0.03);
  for (float Fit::* share : {&Fit::hit, &Fit::blocked, &Fit::through_wall, &Fit::unmapped}) {
    usual_fit.*share = std::lerp(usual_fit.*share, leader.fit.*share, rate);
  }
  // At a wrong pose these would blame the map.
  if (!symptoms.posterior.found_before || ProbabilityOfElsewhere(symptoms.posterior) > 0.5) return;
  if (usual_fit.through_wall > kStaleShare) findings.Raise(Kind::kStaleMap);
  if (usual_fit.unmapped > kMissingShare) findings.Raise(Kind::kMissingMap);
  if (usual_fit.blocked > kBlockedShare) findings.Raise(Kind::kBlockedView);
}

bool Health::sighted() const {
  return blind_m <= kBlindM && blind_s <= kBlindS && blind_scans < kBlindScans;
}

double Health::Crowding() const {
  // A little clutter is no crowd.
  return std::clamp(5 * (usual_fit.blocked - 0.1), 0.0, 0.85);
}

}  // namespace fleetloc
