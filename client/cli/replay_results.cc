#include "client/cli/replay_results.h"

#include <algorithm>
#include <iostream>
#include <numbers>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/formats/io/input.h"
#include "client/replay/verdict.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "proto/names.h"

namespace fleetloc::cli {
namespace {

constexpr size_t kRefusalsShown = 3;

Figure ShareFigure(const std::string& name, size_t count, size_t rows) {
  std::string label = absl::StrReplaceAll(name, {{"_", " "}});
  label[0] = absl::ascii_toupper(label[0]);
  return {name + "_percent", label, 100.0 * count / rows, "%", 1};
}

std::vector<Figure> ScoreFigures(const replay::Score& score) {
  const double compared = score.compared;
  return {{"compared", "Poses compared", compared},
          {"median_error_cm", "Median error", 100 * score.median_m, "cm", 1},
          {"rms_error_cm", "RMS error", 100 * score.rms_m, "cm", 1},
          {"p95_error_cm", "95th percentile", 100 * score.p95_m, "cm", 1},
          {"max_error_cm", "Largest error", 100 * score.max_m, "cm", 1},
          {"median_yaw_error_deg", "Median heading error",
           score.median_rad * 180 / std::numbers::pi, "deg", 2},
          {"off_percent", absl::StrCat("Over ", replay::kLostBeyondM, " m off"),
           100 * score.lost / compared, "%", 1},
          {"wrong_while_tracking_percent", "Off while tracking",
           100 * score.wrong_while_tracking / compared, "%", 2},
          {"covered_percent", "In the 95 % ellipse", 100.0 * score.covered / score.posed, "%", 1}};
}

}  // namespace

void ReplayResults::Flags::AddTo(Command command) {
  command.Option("--output", "FILE", output,
                 "Writes a row for each scan to FILE.csv or FILE.tum; - prints the CSV.");
  command.Option("--reference", "FILE", reference,
                 "A TUM trajectory to measure the error against.");
  command.Option("--report", "FILE", report, "Writes the run as one HTML page, FILE.html.");
  command.Switch("--json", json, "Prints the figures as JSON.");
}

absl::StatusOr<ReplayResults> ReplayResults::Prepare(const Flags& flags) {
  if (flags.output != "-") {
    FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--output", flags.output, {".csv", ".tum"}));
  }
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--report", flags.report, {".html", ".htm"}));
  ReplayResults results;
  results.flags_ = flags;
  if (!flags.reference.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(auto reference, formats::ReadTum(flags.reference));
    results.scorer_.emplace(std::move(reference));
  }
  return results;
}

absl::Status ReplayResults::Add(replay::Row row) {
  v1::Estimate& estimate = row.estimate;
  const auto map = std::ranges::find(maps_, estimate.map(), &ServedMap::name);
  const uint32_t floor = map == maps_.end() ? 0 : map - maps_.begin();
  estimate.set_map(maps_[floor].label);
  run_.Add(row);
  jumps_ = estimate.jump_count();
  if (!row.refusal.ok() && run_.refused_rows() <= kRefusalsShown) {
    refusals_.push_back(absl::StrFormat("scan %d, stamped %.6f, was refused: %s", rows(),
                                        estimate.stamp_s(), row.refusal.message()));
  }
  if (scorer_) {
    const GaussianPose pose{FromProto(estimate.pose()), FromProto(estimate.covariance())};
    scorer_->Add(estimate.stamp_s(), estimate.has_pose() ? std::optional(pose) : std::nullopt,
                 estimate.state() == v1::STATE_TRACKING);
  }
  if (!flags_.report.empty())
    samples_.emplace_back(estimate, row.odom_from_base, std::nullopt, floor);
  if (flags_.output.empty()) return absl::OkStatus();
  if (!writer_) {
    FLEETLOC_ASSIGN_OR_RETURN(writer_, replay::TrajectoryWriter::Create(flags_.output));
  }
  return writer_->Write(estimate);
}

std::vector<Figure> ReplayResults::Figures() const {
  std::vector<Figure> figures = {{"scans", "Scans", static_cast<double>(rows())}};
  // A reader of JSON wants every key; a person wants only what happened.
  if (run_.refused_rows() > 0 || flags_.json) {
    figures.push_back({"refused", "Refused", static_cast<double>(run_.refused_rows())});
  }
  for (const v1::State state : {v1::STATE_TRACKING, v1::STATE_ODOMETRY_ONLY, v1::STATE_AMBIGUOUS,
                                v1::STATE_SEARCHING, v1::STATE_LOST}) {
    if (run_.rows_in(state) == 0 && state != v1::STATE_TRACKING && !flags_.json) continue;
    figures.push_back(ShareFigure(StateName(state), run_.rows_in(state), rows()));
  }
  figures.push_back({"jumps", "Pose jumps", static_cast<double>(jumps_)});
  for (int number = v1::Finding::Kind_MIN + 1; number <= v1::Finding::Kind_MAX; ++number) {
    const auto kind = static_cast<v1::Finding::Kind>(number);
    if (run_.rows_with(kind) == 0 && !flags_.json) continue;
    figures.push_back(ShareFigure(FindingName(kind), run_.rows_with(kind), rows()));
  }
  if (scorer_) {
    for (Figure& figure : ScoreFigures(scorer_->score())) figures.push_back(std::move(figure));
  }
  return figures;
}

std::vector<Figure> ReplayResults::MapFigures() const {
  std::vector<Figure> figures;
  for (size_t i = 0; maps_.size() > 1 && i < maps_.size(); ++i) {
    const auto on_map = run_.rows_by_map().find(maps_[i].label);
    const size_t count = on_map == run_.rows_by_map().end() ? 0 : on_map->second;
    figures.push_back({absl::StrCat("map_", i + 1, "_percent"), "On " + maps_[i].label,
                       100.0 * count / rows(), "%", 1});
  }
  return figures;
}

absl::Status ReplayResults::WriteReport(const std::filesystem::path& log) {
  if (scorer_) {
    for (const replay::Scorer::Pair& pair : scorer_->pairs()) {
      samples_[pair.row].map_from_reference = pair.reference;
    }
  }
  // A bag's folder may be given with a slash at the end.
  const std::filesystem::path name = (log.has_filename() ? log : log.parent_path()).filename();
  report::Replay replay = {.title = name.string(), .samples = std::move(samples_)};
  for (const Figure& figure : Figures()) replay.figures.push_back({figure.label, figure.Text()});
  for (ServedMap& map : maps_) replay.floors.push_back({map.label, *std::move(map.content)});
  FLEETLOC_ASSIGN_OR_RETURN(const std::string page, report::RenderReport(replay));
  return formats::WriteFile(flags_.report, page);
}

absl::Status ReplayResults::Finish(const std::filesystem::path& log) {
  if (writer_) FLEETLOC_RETURN_IF_ERROR(writer_->Flush());
  PrintNotes(refusals_);
  if (rows() == run_.refused_rows()) {
    return absl::InvalidArgumentError(absl::StrCat(log.string(), " holds no usable scan"));
  }
  if (scorer_ && scorer_->pairs().empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no stamp in ", flags_.reference.string(),
        " is within 10 ms of a scan's; it must be stamped in seconds by the log's clock"));
  }
  if (scorer_ && maps_.size() > 1) {
    PrintNote("the reference names no map, so its pose on a wrong one counts as right");
  }
  std::vector<Figure> figures = Figures();
  figures.append_range(MapFigures());
  if (flags_.output != "-") PrintFigures(figures, flags_.json);
  if (flags_.output != "-" && !flags_.json && !scorer_)
    std::cout << '\n' << replay::FormatVerdict(run_);
  return flags_.report.empty() ? absl::OkStatus() : WriteReport(log);
}

}  // namespace fleetloc::cli
