#include "client/replay/trajectory_writer.h"

#include <cerrno>
#include <cstring>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/formats/log/tum.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "proto/names.h"

namespace fleetloc::replay {
namespace {

constexpr char kCsvHeader[] =
    "stamp,x,y,yaw,state,cov_xx,cov_xy,cov_yy,cov_yaw,map_fit,jump_count,particles,findings,map\n";

// A spreadsheet runs a cell that begins like a formula, even in quotes. A basement's "-1" is none.
std::string CsvText(std::string text) {
  int number = 0;
  if (!text.empty() && absl::StrContains("=+-@\t\r", text.front()) &&
      !absl::SimpleAtoi(text, &number)) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

std::string CsvLine(const v1::Estimate& estimate) {
  const std::string state = StateName(estimate.state());
  const std::string findings = FindingNames(estimate);
  if (!estimate.has_pose()) {
    return absl::StrFormat("%.6f,,,,%s,,,,,,,,%s,\n", estimate.stamp_s(), state, findings);
  }
  const v1::Pose& pose = estimate.pose();
  const v1::Covariance& covariance = estimate.covariance();
  return absl::StrFormat(
      "%.6f,%.6f,%.6f,%.6f,%s,%.6g,%.6g,%.6g,%.6g,%.3f,%d,%d,%s,%s\n", estimate.stamp_s(),
      pose.x_m(), pose.y_m(), pose.yaw_rad(), state, covariance.xx(), covariance.xy(),
      covariance.yy(), covariance.yaw_yaw(), estimate.map_fit(), estimate.jump_count(),
      estimate.diagnostics().particle_count(), findings, CsvText(estimate.map()));
}

std::string TumLine(const v1::Estimate& estimate) {
  // The format has no way to say this, and its readers skip comments.
  if (!estimate.has_pose()) return absl::StrFormat("# %.6f no pose yet\n", estimate.stamp_s());
  return formats::FormatTumLine({estimate.stamp_s(), FromProto(estimate.pose())});
}

}  // namespace

TrajectoryWriter::TrajectoryWriter(const std::filesystem::path& path)
    : path_(path), tum_(absl::EqualsIgnoreCase(path.extension().string(), ".tum")) {
  if (path != "-") file_.open(path);
}

absl::StatusOr<TrajectoryWriter> TrajectoryWriter::Create(const std::filesystem::path& path) {
  TrajectoryWriter writer(path);
  if (!writer.tum_) writer.stream() << kCsvHeader;
  FLEETLOC_RETURN_IF_ERROR(writer.Check());
  return writer;
}

absl::Status TrajectoryWriter::Write(const v1::Estimate& estimate) {
  stream() << (tum_ ? TumLine(estimate) : CsvLine(estimate));
  return Check();
}

absl::Status TrajectoryWriter::Flush() {
  stream().flush();
  return Check();
}

std::ostream& TrajectoryWriter::stream() { return file_.is_open() || !file_ ? file_ : std::cout; }

absl::Status TrajectoryWriter::Check() {
  if (stream()) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("cannot write ", path_.string(), ": ", std::strerror(errno)));
}

}  // namespace fleetloc::replay
