#include "client/report/report.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/report/summary.h"
#include "client/web/assets.h"
#include "client/web/encoding.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::report {
namespace {

// An import map's entry that holds the module itself. A data URL has no folder to import from, so
// modules name each other by file name alone.
std::string InlineModule(const std::string& name, const char* source) {
  const std::string flat =
      absl::StrReplaceAll(source, {{"from \"./", "from \""}, {"from \"../common/", "from \""}});
  return absl::StrFormat(R"("%s":"data:text/javascript;base64,%s")", name,
                         absl::Base64Escape(flat));
}

}  // namespace

Sample::Sample(const v1::Estimate& estimate, const std::optional<Pose>& odometry,
               const std::optional<Pose>& reference, uint32_t floor_index)
    : stamp_s(estimate.stamp_s()),
      state(estimate.state()),
      map_fit(estimate.map_fit()),
      floor(floor_index),
      odom_from_base(odometry),
      map_from_reference(reference) {
  if (estimate.has_pose()) map_from_base = FromProto(estimate.pose());
}

absl::StatusOr<std::string> RenderReport(const Replay& replay) {
  // Protocol Buffers write < as \u003c, so no text can end the elements that hold the data.
  FLEETLOC_ASSIGN_OR_RETURN(const std::string data, web::ToJson(Summarize(replay)));
  std::vector<std::string> floors;
  for (uint32_t floor = 0; floor < replay.floors.size(); ++floor) {
    const web::Report paths = SummarizeFloor(replay, floor);
    // A map takes much room, so of those without a pose only the first is shown.
    if (floor > 0 && paths.estimate().time_s().empty()) continue;
    FLEETLOC_ASSIGN_OR_RETURN(floors.emplace_back(), web::ToJson(paths));
  }

  std::string page, style;
  std::vector<std::string> modules;
  for (const web::Asset& asset : web::Assets()) {
    const std::filesystem::path path = asset.path;
    if (path.parent_path() == "live") continue;
    if (path.extension() == ".html") page = asset.text;
    if (path.extension() == ".css") style += asset.text;
    if (path.extension() == ".js") modules.push_back(InlineModule(path.filename(), asset.text));
  }
  const std::string import_map = absl::StrCat(R"({"imports":{)", absl::StrJoin(modules, ","), "}}");
  return absl::StrReplaceAll(page,
                             {{"{{style}}", style},
                              {"{{modules}}", import_map},
                              {"{{data}}", data},
                              {"{{floors}}", absl::StrCat("[", absl::StrJoin(floors, ","), "]")}});
}

}  // namespace fleetloc::report
