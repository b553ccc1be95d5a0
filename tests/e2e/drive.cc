#include "tests/e2e/drive.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/formats/log/recording.h"
#include "client/formats/log/tum.h"
#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "client/sim/robot.h"
#include "client/sim/worlds.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/support/checks.h"

namespace fleetloc::test {

std::string InitialPoseFlag(const Pose& pose) {
  return absl::StrCat("--initial-pose=", pose.x_m, ",", pose.y_m, ",", pose.yaw_rad);
}

Drive::Drive(int scans, uint64_t seed) : map(folder / "office.yaml") {
  const sim::World world = sim::Office();
  content = sim::ToMap(sim::GridMapOf(world));
  Must(formats::WriteMap(content, map));

  const Pose start = sim::PoseOnTour(world, 0);
  initial_pose = InitialPoseFlag(start);
  sim::Robot robot(world, {.lidars = {{.beams = 180}}}, start, seed);
  std::string tum;
  for (int i = 0; i < scans; ++i) {
    *requests.emplace_back().mutable_update() = sim::ToUpdateRequest(robot.Observe());
    truth.push_back(robot.pose());
    tum += formats::FormatTumLine({robot.time_s(), robot.pose()});
    robot.FollowTour(/*duration_s=*/0.15);
  }
  log = WriteLog("run.jsonl");
  reference = folder.Write("truth.tum", tum);
}

std::string Drive::WriteLog(const std::string& name) const {
  std::string lines;
  for (const v1::RecordedRequest& request : requests)
    lines += formats::FormatRecordingLine(request);
  return folder.Write(name, lines);
}

Outcome Drive::Replay(const std::vector<std::string>& flags) const {
  std::vector<std::string> arguments = {"replay", "--map", map, "--log", log};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return Fleetloc(arguments);
}

std::vector<CsvRow> ParseCsv(const std::string& text) {
  std::vector<CsvRow> rows;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> cells = absl::StrSplit(line, ',');
    if (cells[0] == "stamp") continue;
    const auto number = [&](int column) { return std::stod(cells.at(column)); };
    rows.push_back({number(0), {number(1), number(2), number(3)}, cells.at(4)});
  }
  return rows;
}

std::string OutputOf(const Outcome& outcome) {
  if (outcome.exit_code != 0) throw std::runtime_error(testing::PrintToString(outcome));
  return outcome.out;
}

std::map<std::string, double> FiguresOf(const Outcome& outcome) {
  google::protobuf::Struct object;
  if (!google::protobuf::util::JsonStringToMessage(OutputOf(outcome), &object).ok()) {
    throw std::runtime_error("not JSON: " + outcome.out);
  }
  std::map<std::string, double> figures;
  for (const auto& [key, value] : object.fields()) {
    if (value.has_number_value()) figures[key] = value.number_value();
  }
  return figures;
}

}  // namespace fleetloc::test
