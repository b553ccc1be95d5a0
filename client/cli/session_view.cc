#include "client/cli/session_view.h"

#include <cmath>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/console.h"
#include "core/options/options.h"
#include "proto/convert.h"
#include "proto/names.h"

namespace fleetloc::cli {
namespace {

std::string PoseText(const v1::Estimate& estimate) {
  return estimate.has_pose() ? FormatPose(FromProto(estimate.pose())) : "-";
}

std::string SigmaText(const v1::Estimate& estimate) {
  if (!estimate.has_pose()) return "-";
  return absl::StrFormat("%.3f m",
                         std::sqrt(estimate.covariance().xx() + estimate.covariance().yy()));
}

std::string PercentText(double fraction) { return absl::StrFormat("%.0f %%", 100 * fraction); }

std::string IdleText(const v1::SessionSummary& summary) {
  return absl::StrFormat("%.1f s", summary.idle_s());
}

std::string FindingText(const v1::Finding& finding) {
  std::string name = FindingName(finding.kind());
  if (!finding.has_lidar_mount()) return name;
  absl::StrAppend(&name, " at ", FormatPose(FromProto(finding.lidar_mount())));
  if (!finding.has_measured_mount()) return name;
  return absl::StrCat(name, ", measured near ", FormatPose(FromProto(finding.measured_mount())));
}

void AppendCalibration(const v1::Calibration& calibration, Table& table) {
  if (calibration.leg_count() == 0) return;
  const auto text = [](const v1::Calibration::Learned& learned) {
    return absl::StrFormat("%.3f +/- %.3f", learned.value(), learned.sigma());
  };
  table.push_back({"Wheel scale", text(calibration.wheel_scale())});
  table.push_back({"Turn scale", text(calibration.turn_scale())});
  table.push_back({"Veer", text(calibration.veer_rad_per_m()) + " rad/m"});
  for (const v1::Calibration::Lidar& lidar : calibration.lidars()) {
    table.push_back(
        {"Lidar delay", absl::StrCat(text(lidar.delay_s()), " s at ",
                                     FormatPose({lidar.x_m(), lidar.y_m(), lidar.yaw_rad()}))});
  }
}

}  // namespace

void PrintSessions(const google::protobuf::RepeatedPtrField<v1::SessionSummary>& sessions) {
  Table table = {{"SESSION", "MAP", "STATE", "POSE", "SIGMA", "FIT", "IDLE"}};
  for (const v1::SessionSummary& summary : sessions) {
    const v1::Estimate& estimate = summary.estimate();
    table.push_back({summary.session(), summary.map(), StateName(estimate.state()),
                     PoseText(estimate), SigmaText(estimate), PercentText(estimate.map_fit()),
                     IdleText(summary)});
  }
  PrintTable(table);
}

void PrintSession(const v1::GetSessionResponse& session, const v1::Belief& belief) {
  const v1::Estimate& estimate = belief.estimate();
  Table table = {{"Session", session.summary().session()},
                 {"Map", belief.map()},
                 {"State", StateName(estimate.state())},
                 {"Pose", PoseText(estimate)},
                 {"Sigma", SigmaText(estimate)},
                 {"Map fit", PercentText(estimate.map_fit())},
                 {"Pose jumps", absl::StrCat(estimate.jump_count())},
                 {"Particles", absl::StrCat(estimate.diagnostics().particle_count())},
                 {"Stamp", absl::StrFormat("%.3f", estimate.stamp_s())},
                 {"Idle", IdleText(session.summary())},
                 {"Epoch", absl::StrCat(belief.epoch())},
                 {"Sequence", absl::StrCat(belief.sequence())},
                 {"Seed", absl::StrCat(session.seed())}};
  const bool has_floors = session.maps().size() > 1;
  if (has_floors) table.push_back({"Floors", absl::StrJoin(session.maps(), ", ")});
  for (const v1::Finding& finding : estimate.findings()) {
    table.push_back({"Finding", FindingText(finding)});
  }
  AppendCalibration(session.calibration(), table);
  for (const v1::Cluster& cluster : belief.clusters()) {
    const std::string& map = cluster.has_map() ? cluster.map() : belief.map();
    table.push_back({"Cluster", absl::StrCat(FormatPose(FromProto(cluster.mean())),
                                             has_floors ? " on " + map : "", " with ",
                                             PercentText(cluster.weight()))});
  }
  for (const OptionInfo& option : ListOptions(session.options())) {
    if (option.is_set) table.push_back({"Option", absl::StrCat(option.name, "=", option.value)});
  }
  PrintTable(table);
}

void PrintBeliefLine(const v1::Belief& belief) {
  const v1::Estimate& estimate = belief.estimate();
  std::cout << absl::StreamFormat(
      "%14.3f  %-13s  %-24s  sigma %s  fit %5s  clusters %d  on %s%s\n", estimate.stamp_s(),
      StateName(estimate.state()), PoseText(estimate), SigmaText(estimate),
      PercentText(estimate.map_fit()), belief.clusters_size(), belief.map(),
      estimate.findings().empty() ? "" : "  " + FindingNames(estimate));
}

}  // namespace fleetloc::cli
