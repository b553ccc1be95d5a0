#include "client/formats/config/amcl_params.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/formats/config/amcl_counterparts.h"
#include "client/formats/config/ros_parameters.h"
#include "client/formats/io/input.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"
#include "core/options/options.h"

namespace fleetloc::formats {
namespace {

bool IsTypicalOfAmcl(const std::string& name) {
  return name == "laser_model_type" || name == "robot_model_type" || name == "odom_model_type" ||
         std::ranges::any_of(kCounterparts, [&](const Counterpart& counterpart) {
           return name == counterpart.nav2 || name == counterpart.ros1;
         });
}

// Fails unless the value is one of `choices`.
absl::StatusOr<std::string> ReadChoice(const Yaml& value,
                                       const std::vector<absl::string_view>& choices) {
  FLEETLOC_ASSIGN_OR_RETURN(std::string text, value.Text());
  if (std::ranges::count(choices, text) > 0) return text;
  return value.Error(
      absl::StrCat("is ", Quoted(text), "; expected one of ", absl::StrJoin(choices, ", ")));
}

class AmclImport {
 public:
  explicit AmclImport(RosParameters file) : file_(std::move(file)) {}

  absl::StatusOr<AmclParams> Run() {
    // The first three take or skip the numbers that mean something else with their models.
    FLEETLOC_RETURN_IF_ERROR(ReadMotionModel());
    FLEETLOC_RETURN_IF_ERROR(ReadLaserModel());
    FLEETLOC_RETURN_IF_ERROR(ReadFilterSwitches());
    FLEETLOC_RETURN_IF_ERROR(ReadCounterparts());
    ReconcileParticleCounts();
    FLEETLOC_RETURN_IF_ERROR(ReadInitialPose());
    FLEETLOC_RETURN_IF_ERROR(ReadNodeSettings());
    SkipTheRest();
    for (std::string& note : file_.DescribeSkipped()) result_.notes.push_back(std::move(note));
    return std::move(result_);
  }

 private:
  absl::Status Set(const Yaml& source, absl::string_view option, double value) {
    const absl::Status status = SetOption(option, absl::StrFormat("%.15g", value), result_.options);
    return status.ok() ? status : source.Error(absl::StrCat("cannot be used: ", status.message()));
  }

  absl::StatusOr<bool> TakeFlag(absl::string_view name, bool absent) {
    const std::optional<Yaml> value = file_.Take(name);
    return value ? value->Flag() : absent;
  }

  absl::StatusOr<double> TakeNumber(absl::string_view name, double absent, double min, double max) {
    const std::optional<Yaml> value = file_.Take(name);
    if (!value) return absent;
    FLEETLOC_ASSIGN_OR_RETURN(const double number, RosNumber(*value));
    if (number >= min && number <= max) return number;
    return value->Error(absl::StrCat("is ", number, "; expected ", min, " to ", max));
  }

  absl::Status TakeText(absl::string_view name, std::string& text) {
    if (const std::optional<Yaml> value = file_.Take(name)) {
      FLEETLOC_ASSIGN_OR_RETURN(text, value->Text());
    }
    return absl::OkStatus();
  }

  absl::Status ReadMotionModel() {
    std::string model;
    if (const std::optional<Yaml> value = file_.Take("robot_model_type")) {
      FLEETLOC_ASSIGN_OR_RETURN(
          model, ReadChoice(*value, {"nav2_amcl::DifferentialMotionModel", "differential",
                                     "nav2_amcl::OmniMotionModel", "omnidirectional"}));
    }
    if (const std::optional<Yaml> value = file_.Take("odom_model_type")) {
      FLEETLOC_ASSIGN_OR_RETURN(
          model, ReadChoice(*value, {"diff", "diff-corrected", "omni", "omni-corrected"}));
    }
    if (!model.empty()) {
      result_.options.mutable_motion()->set_model(absl::StrContains(model, "mni")
                                                      ? v1::MotionOptions::MODEL_OMNIDIRECTIONAL
                                                      : v1::MotionOptions::MODEL_DIFFERENTIAL);
    }
    if (!absl::EndsWith(model, "-corrected")) {
      file_.Skip({"odom_alpha1", "odom_alpha2", "odom_alpha3", "odom_alpha4", "odom_alpha5"},
                 "only ROS 1's diff-corrected and omni-corrected models take them as variances");
    }
    return absl::OkStatus();
  }

  absl::Status ReadLaserModel() {
    std::string model;
    if (const std::optional<Yaml> value = file_.Take("laser_model_type")) {
      FLEETLOC_ASSIGN_OR_RETURN(
          model, ReadChoice(*value, {"likelihood_field", "likelihood_field_prob", "beam"}));
      result_.options.mutable_scan()->set_model(
          model == "beam" ? v1::ScanOptions::MODEL_BEAM : v1::ScanOptions::MODEL_LIKELIHOOD_FIELD);
    }
    const bool cubes = model != "likelihood_field_prob";
    if (cubes) {
      file_.Skip({"do_beamskip"}, "AMCL too skips beams only with likelihood_field_prob");
    } else if (file_.Has("do_beamskip")) {
      FLEETLOC_ASSIGN_OR_RETURN(const bool skip, TakeFlag("do_beamskip", false));
      result_.options.mutable_scan()->set_skip_beams(skip);
    }
    for (const char* name : {"sigma_hit", "laser_sigma_hit"}) {
      const std::optional<Yaml> value = file_.Take(name);
      if (!value) continue;
      FLEETLOC_ASSIGN_OR_RETURN(const double sigma_m, RosNumber(*value));
      FLEETLOC_RETURN_IF_ERROR(
          Set(*value, "scan.sigma_hit_m", sigma_m / (cubes ? kCubeNarrowing : 1)));
      if (!cubes) continue;
      result_.notes.push_back(absl::StrFormat(
          "%s %g became scan.sigma_hit_m %.3g, the width that is left once AMCL has cubed it", name,
          sigma_m, sigma_m / kCubeNarrowing));
    }
    for (const char* name : {"z_hit", "z_short", "z_max", "z_rand", "laser_z_hit", "laser_z_short",
                             "laser_z_max", "laser_z_rand"}) {
      if (const Yaml* value = file_.Find(name)) FLEETLOC_RETURN_IF_ERROR(value->Number().status());
      file_.Skip({name},
                 "they weigh AMCL's scores, which are not the densities that are weighed here");
    }
    return absl::OkStatus();
  }

  // Whether the parameter is a number that AMCL takes for "off".
  bool IsOff(absl::string_view name) const {
    const Yaml* value = file_.Find(name);
    return value != nullptr && value->Number().value_or(1) <= 0;
  }

  absl::Status ReadFilterSwitches() {
    // Both programs then use the limit that the scan states.
    for (const char* name : {"laser_min_range", "laser_max_range"}) {
      if (IsOff(name)) file_.Take(name);
    }
    if (IsOff("recovery_alpha_slow") || IsOff("recovery_alpha_fast")) {
      file_.Skip({"recovery_alpha_slow", "recovery_alpha_fast"},
                 "recovery stays on; --set recovery.method=off switches it off");
    }
    FLEETLOC_ASSIGN_OR_RETURN(const bool selective, TakeFlag("selective_resampling", false));
    if (selective)
      file_.Skip({"resample_interval"}, "selective_resampling decides when to resample");
    return absl::OkStatus();
  }

  absl::Status ReadCounterparts() {
    for (const Counterpart& counterpart : kCounterparts) {
      for (const char* name : {counterpart.ros1, counterpart.nav2}) {
        const std::optional<Yaml> value = file_.Take(name);
        if (!value) continue;
        FLEETLOC_ASSIGN_OR_RETURN(const double number, RosNumber(*value));
        FLEETLOC_RETURN_IF_ERROR(Set(*value, counterpart.option, number));
      }
    }
    return absl::OkStatus();
  }

  void ReconcileParticleCounts() {
    const v1::ParticleOptions given = result_.options.particles();
    if (given.min_count() <= given.max_count()) return;
    // A count that is given must not clash with the other's default.
    if (!given.has_min_count()) {
      result_.options.mutable_particles()->set_min_count(given.max_count());
      return;
    }
    result_.options.mutable_particles()->set_max_count(given.min_count());
    if (given.has_max_count()) {
      result_.notes.push_back(
          absl::StrFormat("raised max_particles from %d to min_particles, %d, as AMCL does",
                          given.max_count(), given.min_count()));
    }
  }

  absl::Status ReadInitialPose() {
    using Names = std::vector<absl::string_view>;
    const Names nav2 = {"initial_pose.x", "initial_pose.y", "initial_pose.yaw"};
    const Names ros1 = {"initial_pose_x", "initial_pose_y", "initial_pose_a"};
    FLEETLOC_ASSIGN_OR_RETURN(const bool is_set, TakeFlag("set_initial_pose", false));
    if (!is_set) file_.Skip(nav2, "set_initial_pose is not true");
    const Names& names = is_set ? nav2 : ros1;
    const auto is_given = [this](absl::string_view name) { return file_.Has(name); };
    const auto is_unresolved = [this](absl::string_view name) { return file_.IsUnresolved(name); };
    if (std::ranges::any_of(names, is_unresolved)) {
      file_.Skip(names, "the rest of the initial pose is a placeholder");
    } else if (is_set || std::ranges::any_of(names, is_given)) {
      v1::Pose& mean = *result_.initial_pose.emplace().mutable_mean();
      FLEETLOC_ASSIGN_OR_RETURN(const double x_m, TakeNumber(names[0], 0, -1e7, 1e7));
      FLEETLOC_ASSIGN_OR_RETURN(const double y_m, TakeNumber(names[1], 0, -1e7, 1e7));
      FLEETLOC_ASSIGN_OR_RETURN(const double yaw_rad, TakeNumber(names[2], 0, -1e3, 1e3));
      mean.set_x_m(x_m);
      mean.set_y_m(y_m);
      mean.set_yaw_rad(yaw_rad);
      if (!is_set) return ReadInitialCovariance();
    }
    file_.Skip({"initial_cov_xx", "initial_cov_yy", "initial_cov_aa"}, "there is no initial pose");
    return absl::OkStatus();
  }

  // With ROS 1's defaults: 0.5 m and 15 degrees.
  absl::Status ReadInitialCovariance() {
    FLEETLOC_ASSIGN_OR_RETURN(const double xx, TakeNumber("initial_cov_xx", 0.25, 0, 1e6));
    FLEETLOC_ASSIGN_OR_RETURN(const double yy, TakeNumber("initial_cov_yy", 0.25, 0, 1e6));
    FLEETLOC_ASSIGN_OR_RETURN(const double aa, TakeNumber("initial_cov_aa", 0.0685, 0, 1e3));
    v1::Covariance& covariance = *result_.initial_pose->mutable_covariance();
    covariance.set_xx(xx);
    covariance.set_yy(yy);
    covariance.set_yaw_yaw(aa);
    return absl::OkStatus();
  }

  absl::Status ReadNodeSettings() {
    std::string scan_topic;
    FLEETLOC_RETURN_IF_ERROR(TakeText("scan_topic", scan_topic));
    if (!scan_topic.empty()) result_.names.scan_topics = {scan_topic};
    FLEETLOC_RETURN_IF_ERROR(TakeText("base_frame_id", result_.names.base_frame));
    FLEETLOC_RETURN_IF_ERROR(TakeText("odom_frame_id", result_.names.odom_frame));
    FLEETLOC_RETURN_IF_ERROR(TakeText("global_frame_id", result_.global_frame));
    FLEETLOC_RETURN_IF_ERROR(TakeText("map_topic", result_.map_topic));
    FLEETLOC_ASSIGN_OR_RETURN(
        result_.transform_tolerance_s,
        TakeNumber("transform_tolerance", result_.transform_tolerance_s, 0, 60));
    for (auto [name, flag] : {std::pair{"tf_broadcast", &result_.tf_broadcast},
                              std::pair{"first_map_only", &result_.first_map_only},
                              std::pair{"use_sim_time", &result_.use_sim_time}}) {
      FLEETLOC_ASSIGN_OR_RETURN(*flag, TakeFlag(name, *flag));
    }
    FLEETLOC_ASSIGN_OR_RETURN(const double seed, TakeNumber("random_seed", -1, -1e15, 1e15));
    if (seed >= 0) result_.seed = static_cast<uint64_t>(seed);
    return absl::OkStatus();
  }

  void SkipTheRest() {
    file_.Skip({"save_pose_rate", "initialize_at_saved_pose", "saved_pose_filepath",
                "always_reset_initial_pose"},
               "the server keeps each robot's belief");
    file_.Skip({"initial_pose.z", "freespace_downsampling", "use_map_topic", "gui_publish_rate",
                "bag_scan_period", "force_update_after_initialpose", "force_update_after_set_map",
                "std_warn_level_x", "std_warn_level_y", "std_warn_level_yaw"},
               "no counterpart");
    // Nav2's lifecycle node and rclcpp declare these for every node.
    const std::string plumbing = "they set up a ROS node, not its localization";
    file_.Skip({"autostart_node", "bond_heartbeat_period", "/bond_disable_heartbeat_timeout",
                "enable_lifecycle_services", "introspection_mode", "service_introspection_mode",
                "start_type_description_service", "allow_parameter_qos_overrides"},
               plumbing);
    file_.SkipGroup("qos_overrides", plumbing);
  }

  RosParameters file_;
  AmclParams result_;
};

}  // namespace

absl::StatusOr<AmclParams> ReadAmclParams(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(RosParameters file, RosParameters::Load(path, IsTypicalOfAmcl));
  FLEETLOC_ASSIGN_OR_RETURN(AmclParams params, AmclImport(std::move(file)).Run());
  if (const absl::Status valid = ValidateOptions(params.options); !valid.ok()) {
    return FileError(path, valid.message());
  }
  for (std::string& note : params.notes) note = absl::StrCat(path.string(), ": ", note);
  return params;
}

}  // namespace fleetloc::formats
