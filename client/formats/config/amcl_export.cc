#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/config/amcl_counterparts.h"
#include "client/formats/config/amcl_params.h"
#include "core/options/options.h"

namespace fleetloc::formats {
namespace {

// ROS 2 refuses an integer where a node declares a double.
std::string WithDecimalPoint(const std::string& number) {
  if (absl::StrContains(number, '.')) return number;
  return std::string(number).insert(std::min(number.find('e'), number.size()), ".0");
}

}  // namespace

std::string FormatAmclParams(const v1::Options& options) {
  std::map<std::string, std::string> by_option;
  for (const OptionInfo& option : ListOptions(options)) by_option[option.name] = option.value;
  std::map<std::string, std::string> values;
  for (const Counterpart& counterpart : kCounterparts) {
    const std::string& value = by_option[counterpart.option];
    values[counterpart.nav2] = counterpart.is_count ? value : WithDecimalPoint(value);
  }

  const v1::ScanOptions& scan = options.scan();
  const bool beam = scan.model() == v1::ScanOptions::MODEL_BEAM;
  const bool skips = !beam && scan.skip_beams();
  values["laser_model_type"] = beam ? "beam" : skips ? "likelihood_field_prob" : "likelihood_field";
  values["do_beamskip"] = skips ? "true" : "false";
  values["sigma_hit"] =
      WithDecimalPoint(absl::StrFormat("%.6g", scan.sigma_hit_m() * (skips ? 1 : kCubeNarrowing)));
  values["robot_model_type"] = options.motion().model() == v1::MotionOptions::MODEL_OMNIDIRECTIONAL
                                   ? "\"nav2_amcl::OmniMotionModel\""
                                   : "\"nav2_amcl::DifferentialMotionModel\"";
  // Nav2 cannot resample by effective sample size, and needs an interval of 1 or more.
  if (options.resampling().interval() == 0) values.erase("resample_interval");
  if (options.recovery().method() == v1::RecoveryOptions::METHOD_OFF) {
    values["recovery_alpha_slow"] = values["recovery_alpha_fast"] = "0.0";
  }

  std::string text = "# The options that have a counterpart in AMCL.\namcl:\n  ros__parameters:\n";
  for (const auto& [name, value] : values) absl::StrAppend(&text, "    ", name, ": ", value, "\n");
  return text;
}

}  // namespace fleetloc::formats
