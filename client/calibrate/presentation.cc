#include "client/calibrate/presentation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/formats/io/text.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace fleetloc::calibrate {
namespace {

// The text gives intervals of 95 %.
constexpr double kIntervalSigmas = 2;

struct Unit {
  const char* name;
  double per_si;
  int decimals;
};
constexpr Unit kCentimetres = {"cm", 100, 2};
constexpr Unit kDegrees = {"deg", 180 / std::numbers::pi, 3};
constexpr Unit kMilliseconds = {"ms", 1000, 1};
constexpr Unit kRatio = {"", 1, 4};
constexpr Unit kDegreesPerMetre = {"deg/m", kDegrees.per_si, 3};

// One number of a result, with all that is said about it.
struct Quantity {
  const char* label;
  // JSON's keys are "STEM_UNIT" and "STEM_sigma_UNIT".
  const char* stem;
  const char* si_unit;
  Unit unit;
  Measured measured;
  double stated;
  const char* how_to_drive;

  std::string key() const { return absl::StrCat(stem, si_unit); }
  double change() const {
    const double change = measured.value - stated;
    return unit.per_si == kDegrees.per_si ? WrapAngle(change) : change;
  }
  bool differs() const { return std::abs(change()) > kIntervalSigmas * measured.sigma; }
};

constexpr char kTurn[] = "turn on the spot, a full turn each way, or drive tight figures of eight";
constexpr char kDriveStraight[] = "drive 30 m or more, where walls or racks face both ways";
constexpr char kVarySpeed[] = "start, stop and turn briskly, ten times or more";

std::vector<Quantity> QuantitiesOf(const Result::Lidar& lidar, const Pose& stated) {
  return {{"x", "x", "_m", kCentimetres, lidar.x_m, stated.x_m, kTurn},
          {"y", "y", "_m", kCentimetres, lidar.y_m, stated.y_m, kTurn},
          {"yaw", "yaw", "_rad", kDegrees, lidar.yaw_rad, stated.yaw_rad, kDriveStraight},
          {"delay", "delay", "_s", kMilliseconds, lidar.delay_s, 0, kVarySpeed}};
}

std::vector<Quantity> WheelQuantities(const Result& result) {
  return {
      {"scale", "wheel_scale", "", kRatio, result.wheel_scale, 1, kDriveStraight},
      {"turn scale", "turn_scale", "", kRatio, result.turn_scale, 1, kTurn},
      {"veer", "veer", "_rad_per_m", kDegreesPerMetre, result.veer_rad_per_m, 0, kDriveStraight}};
}

std::string TableOf(std::span<const Quantity> quantities) {
  std::string text;
  for (const Quantity& each : quantities) {
    const auto number = [&](double si) {
      return absl::StrFormat("%.*f", each.unit.decimals, si * each.unit.per_si + 0.0);
    };
    absl::StrAppendFormat(&text, "  %-10s  %-5s  %8s  ", each.label, each.unit.name,
                          number(each.stated));
    if (!each.measured.determined) {
      absl::StrAppend(&text, "not determined\n");
      continue;
    }
    absl::StrAppendFormat(&text, "%8s +/- %-6s  %s\n", number(each.measured.value),
                          number(kIntervalSigmas * each.measured.sigma),
                          each.differs() ? "off by " + number(each.change()) : "as stated");
  }
  return text;
}

void Put(std::span<const Quantity> quantities, google::protobuf::Struct& object) {
  auto& fields = *object.mutable_fields();
  google::protobuf::ListValue& undetermined = *fields["undetermined"].mutable_list_value();
  for (const Quantity& each : quantities) {
    fields[each.key()].set_number_value(each.measured.value);
    fields[absl::StrCat(each.stem, "_sigma", each.si_unit)].set_number_value(each.measured.sigma);
    if (!each.measured.determined) undetermined.add_values()->set_string_value(each.key());
  }
}

void AddAdvice(const std::string& owner, std::span<const Quantity> quantities,
               std::vector<std::string>& advice) {
  for (const char* how : {kTurn, kDriveStraight, kVarySpeed}) {
    std::vector<std::string> labels;
    for (const Quantity& each : quantities) {
      if (!each.measured.determined && each.how_to_drive == how) labels.emplace_back(each.label);
    }
    if (labels.empty()) continue;
    advice.push_back(absl::StrCat("To determine the ", absl::StrJoin(labels, " and "), " of ",
                                  owner, ", ", how, "."));
  }
}

}  // namespace

std::string UrdfOrigin(const StatedLidar& lidar, const Pose& measured_mount) {
  const v1::Mount origin = formats::ToMount(
      formats::Inverse(lidar.joint.base_from_parent) *
      formats::ToTransform(measured_mount * Inverse(lidar.mount)) * lidar.joint.base_from_lidar);
  // Adding zero takes the sign off a negative one.
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4 + 0.0; };
  return absl::StrFormat(R"(<origin xyz="%g %g %g" rpy="%g %g %g"/>)", rounded(origin.x_m()),
                         rounded(origin.y_m()), rounded(origin.z_m()), rounded(origin.roll_rad()),
                         rounded(origin.pitch_rad()), rounded(origin.yaw_rad()));
}

std::vector<std::string> Advice(const Result& result, std::span<const StatedLidar> lidars) {
  std::vector<std::string> advice;
  for (size_t i = 0; i < lidars.size(); ++i) {
    AddAdvice(formats::Quoted(lidars[i].joint.frame),
              QuantitiesOf(result.lidars[i], lidars[i].mount), advice);
  }
  AddAdvice("the wheels", WheelQuantities(result), advice);
  if (result.uneven_stamps) {
    advice.emplace_back(
        "The scans' stamps are uneven, so the delay is rough. Have the driver stamp each scan by "
        "the lidar's clock, and not on arrival.");
  }
  return advice;
}

std::string AsText(const Result& result, std::span<const StatedLidar> lidars) {
  std::string text = absl::StrFormat("%21s%8s  %s\n", "", "stated", "measured, at 95 %");
  for (size_t i = 0; i < lidars.size(); ++i) {
    const std::vector<Quantity> quantities = QuantitiesOf(result.lidars[i], lidars[i].mount);
    const formats::Joint& joint = lidars[i].joint;
    absl::StrAppend(&text, "Lidar ", formats::Quoted(joint.frame), "\n", TableOf(quantities));
    if (std::ranges::none_of(std::span(quantities).first(3), &Quantity::differs)) continue;
    absl::StrAppend(&text, "  In the URDF's joint from ", formats::Quoted(joint.parent), ":\n    ",
                    UrdfOrigin(lidars[i], result.lidars[i].mount()), "\n");
  }
  const std::vector<Quantity> wheels = WheelQuantities(result);
  absl::StrAppend(&text, "Wheels, reported over true\n", TableOf(wheels));
  if (wheels.front().differs()) {
    absl::StrAppendFormat(&text, "  Multiply the wheels' radius by %.4f.\n",
                          1 / result.wheel_scale.value);
  }
  for (const std::string& line : Advice(result, lidars)) absl::StrAppend(&text, line, "\n");
  return text;
}

std::string AsJson(const Result& result, std::span<const StatedLidar> lidars) {
  google::protobuf::Struct all;
  Put(WheelQuantities(result), all);
  google::protobuf::ListValue& list = *(*all.mutable_fields())["lidars"].mutable_list_value();
  for (size_t i = 0; i < lidars.size(); ++i) {
    google::protobuf::Struct& lidar = *list.add_values()->mutable_struct_value();
    Put(QuantitiesOf(result.lidars[i], lidars[i].mount), lidar);
    auto& fields = *lidar.mutable_fields();
    fields["frame"].set_string_value(lidars[i].joint.frame);
    fields["parent"].set_string_value(lidars[i].joint.parent);
    fields["urdf_origin"].set_string_value(UrdfOrigin(lidars[i], result.lidars[i].mount()));
  }
  google::protobuf::ListValue& advice = *(*all.mutable_fields())["advice"].mutable_list_value();
  for (const std::string& line : Advice(result, lidars))
    advice.add_values()->set_string_value(line);
  std::string json;
  google::protobuf::util::MessageToJsonString(all, &json);
  return json;
}

}  // namespace fleetloc::calibrate
