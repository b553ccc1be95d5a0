#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/calibrate/presentation.h"
#include "client/calibrate/surveyor.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/log_updates.h"
#include "client/cli/option_flags.h"
#include "client/cli/served_map.h"
#include "client/formats/log/log_reader.h"
#include "core/base/status_macros.h"
#include "core/odometry/calibration.h"
#include "proto/convert.h"
#include "server/fleet/messages.h"
#include "server/fleet/validation.h"

namespace fleetloc::cli {
namespace {

struct CalibrateFlags {
  std::filesystem::path map;
  std::filesystem::path log;
  std::optional<Pose> initial_pose;
  bool json = false;
  OptionFlags options;
  formats::RosNames names;
};

// Feeds a log's updates to a surveyor, and tells their lidars apart: by frame, or by mount in a log
// that names none.
class LogSurvey {
 public:
  explicit LogSurvey(calibrate::Surveyor surveyor) : surveyor_(std::move(surveyor)) {}

  absl::Status Read(formats::LogReader& log) {
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<std::string> notes,
                              ForEachValidUpdate(log, [&](const v1::UpdateRequest& update) {
                                return Add(update, log.joint());
                              }));
    PrintNotes(notes);
    return absl::OkStatus();
  }

  const calibrate::Surveyor& surveyor() const { return surveyor_; }
  const std::vector<calibrate::StatedLidar>& lidars() const { return lidars_; }

 private:
  absl::Status Add(const v1::UpdateRequest& update, const std::optional<formats::Joint>& joint) {
    std::vector<size_t> indices;
    for (const v1::Scan& scan : update.scans()) indices.push_back(IndexOf(scan.mount(), joint));
    if (lidars_.size() > Calibration::kMaxLidars) {
      return absl::InvalidArgumentError(absl::StrCat("the log has over ", Calibration::kMaxLidars,
                                                     " lidars, or one whose mount moves"));
    }
    return surveyor_.Add(server::ObservationOf(update), indices);
  }

  size_t IndexOf(const v1::Mount& mount, const std::optional<formats::Joint>& joint) {
    const Pose planar{mount.x_m(), mount.y_m(), mount.yaw_rad()};
    const auto known = std::ranges::find_if(lidars_, [&](const calibrate::StatedLidar& lidar) {
      return joint ? lidar.joint.frame == joint->frame : IsSameMount(lidar.mount, planar);
    });
    if (known != lidars_.end()) return known - lidars_.begin();
    lidars_.push_back(
        {planar, joint.value_or(formats::Joint{.frame = absl::StrCat("lidar", lidars_.size() + 1),
                                               .parent = "base",
                                               .base_from_lidar = formats::ToTransform(mount)})});
    return surveyor_.AddLidar(planar);
  }

  calibrate::Surveyor surveyor_;
  std::vector<calibrate::StatedLidar> lidars_;
};

absl::StatusOr<calibrate::Surveyor> SurveyorFor(const CalibrateFlags& flags,
                                                const formats::AmclParams& params) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ReadMapAloud(flags.map));
  FLEETLOC_RETURN_IF_ERROR(server::Validate(map));
  FLEETLOC_ASSIGN_OR_RETURN(auto prepared, PreparedMap::Create(server::LayersOf(map)));
  Prior prior;
  if (params.initial_pose) prior = GaussianPose{FromProto(params.initial_pose->mean())};
  if (flags.initial_pose) prior = GaussianPose{*flags.initial_pose};
  return calibrate::Surveyor::Create(std::move(prepared), params.options, prior);
}

// What is only sure now and then may be sure of the wrong place.
absl::Status CheckPlaced(const calibrate::Surveyor& surveyor, const CalibrateFlags& flags) {
  constexpr double kLeastPlacedShare = 0.5;
  constexpr double kUsualPlacedShare = 0.8;
  if (surveyor.scan_count() == 0) {
    return absl::InvalidArgumentError(absl::StrCat(flags.log.string(), " holds no usable scan"));
  }
  const double share = static_cast<double>(surveyor.placed_count()) / surveyor.scan_count();
  const std::string complaint = absl::StrFormat(
      "the robot was tracked on this map in only %.0f %% of the scans; `fleetloc replay` says why",
      100 * share);
  if (share < kLeastPlacedShare) {
    return absl::FailedPreconditionError(
        absl::StrCat(complaint, ". If the map is the right one, give --initial-pose"));
  }
  if (share < kUsualPlacedShare) PrintNote(complaint);
  return absl::OkStatus();
}

absl::Status RunCalibrate(const CalibrateFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  FLEETLOC_ASSIGN_OR_RETURN(
      const auto log,
      formats::OpenLog(flags.log, {.required = flags.names, .preferred = params.names}));
  PrintNotes(log->TakeNotes());
  FLEETLOC_ASSIGN_OR_RETURN(calibrate::Surveyor surveyor, SurveyorFor(flags, params));
  LogSurvey survey(std::move(surveyor));
  const absl::Status read = survey.Read(*log);
  PrintNotes(log->TakeNotes());
  FLEETLOC_RETURN_IF_ERROR(read);
  FLEETLOC_RETURN_IF_ERROR(CheckPlaced(survey.surveyor(), flags));

  const calibrate::Result result = calibrate::FitCalibration(survey.surveyor().drive());
  std::cout << (flags.json ? calibrate::AsJson(result, survey.lidars()) + "\n"
                           : calibrate::AsText(result, survey.lidars()));
  return absl::OkStatus();
}

}  // namespace

void AddCalibrateCommand(Command parent) {
  auto flags = std::make_shared<CalibrateFlags>();
  Command calibrate = parent.Subcommand(
      "calibrate", "Measures each lidar's mount and delay, and the wheels' scale, from a drive.",
      "fleetloc calibrate --map depot.yaml --log monday_bag/");
  calibrate.Option("--map", "FILE", flags->map, "A map's YAML file.").Required();
  calibrate.Option("--log", "PATH", flags->log, "A ROS bag, a CARMEN log or a flight recording.")
      .Required();
  calibrate.Option("--initial-pose", "X,Y,YAW", flags->initial_pose,
                   "Where the robot starts. Default: it is searched for on the whole map.");
  calibrate.Switch("--json", flags->json, "Prints the result as JSON.");
  flags->options.AddTo(calibrate);
  AddRosNameFlags(calibrate, flags->names);
  calibrate.Runs([flags] { return RunCalibrate(*flags); });
}

}  // namespace fleetloc::cli
