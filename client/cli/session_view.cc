#include "client/cli/session_view.h"

#include <cmath>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "core/options/options.h"
#include "proto/convert.h"
#include "proto/state_name.h"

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
  for (const v1::Cluster& cluster : belief.clusters()) {
    table.push_back({"Cluster", absl::StrCat(FormatPose(FromProto(cluster.mean())), " with ",
                                             PercentText(cluster.weight()))});
  }
  for (const OptionInfo& option : ListOptions(session.options())) {
    if (option.is_set) table.push_back({"Option", absl::StrCat(option.name, "=", option.value)});
  }
  PrintTable(table);
}

void PrintBeliefLine(const v1::Belief& belief) {
  const v1::Estimate& estimate = belief.estimate();
  std::cout << absl::StreamFormat("%14.3f  %-13s  %-24s  sigma %s  fit %5s  clusters %d\n",
                                  estimate.stamp_s(), StateName(estimate.state()),
                                  PoseText(estimate), SigmaText(estimate),
                                  PercentText(estimate.map_fit()), belief.clusters_size());
}

}  // namespace fleetloc::cli
