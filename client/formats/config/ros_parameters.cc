#include "client/formats/config/ros_parameters.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/config/ros_sections.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// A product and quotient of numbers and pi, such as "-3*pi/4".
std::optional<double> EvaluateAngle(absl::string_view text) {
  double result = 1;
  for (const absl::string_view quotient : absl::StrSplit(text, '*')) {
    bool divides = false;
    for (absl::string_view term : absl::StrSplit(quotient, '/')) {
      term = absl::StripAsciiWhitespace(term);
      double value = term == "-pi" ? -std::numbers::pi : std::numbers::pi;
      if (term != "pi" && term != "-pi" && !absl::SimpleAtod(term, &value)) return std::nullopt;
      result = std::exchange(divides, true) ? result / value : result * value;
    }
  }
  return std::isfinite(result) ? std::optional(result) : std::nullopt;
}

}  // namespace

absl::StatusOr<RosParameters> RosParameters::Load(
    const std::filesystem::path& path, const std::function<bool(const std::string&)>& is_typical) {
  FLEETLOC_ASSIGN_OR_RETURN(AmclSections sections, ReadAmclSections(path, is_typical));
  RosParameters parameters;
  for (const Yaml& section : sections.applied) parameters.Add(section);
  parameters.section_notes_ = std::move(sections.notes);
  return parameters;
}

// As in ROS, a later value replaces an earlier one.
void RosParameters::Add(const Yaml& node) {
  const auto add = [this](const std::string& name, const Yaml& value) {
    const std::string text = value.Text().value_or("");
    if (absl::StrContains(text, "$(") || absl::StrContains(text, "${") ||
        absl::StartsWith(text, "<")) {
      unresolved_.insert(name);
      values_.erase(name);
    } else {
      unresolved_.erase(name);
      values_.insert_or_assign(name, value);
    }
  };
  for (const Yaml& entry : node.Entries()) {
    if (entry.key() == "initial_pose" && entry.is_mapping()) {
      for (const Yaml& part : entry.Entries()) add("initial_pose." + part.key(), part);
    } else {
      add(entry.key(), entry);
    }
  }
}

const Yaml* RosParameters::Find(absl::string_view name) const {
  const auto found = values_.find(std::string(name));
  return found == values_.end() ? nullptr : &found->second;
}

std::optional<Yaml> RosParameters::Take(absl::string_view name) {
  auto entry = values_.extract(std::string(name));
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

void RosParameters::Skip(const std::vector<absl::string_view>& names, const std::string& reason) {
  for (const absl::string_view name : names) {
    if (Take(name)) skipped_by_reason_[reason].emplace_back(name);
  }
}

void RosParameters::SkipGroup(const std::string& group, const std::string& reason) {
  const auto is_member = [&](const auto& entry) {
    return entry.first == group || entry.first.starts_with(group + ".");
  };
  if (std::erase_if(values_, is_member) > 0) skipped_by_reason_[reason].push_back(group);
}

std::vector<std::string> RosParameters::DescribeSkipped() const {
  auto skipped = skipped_by_reason_;
  for (const std::string& name : unresolved_) {
    skipped["the value is a placeholder that only a launch file fills in"].push_back(name);
  }
  for (const auto& [name, value] : values_) skipped["AMCL has no such parameter"].push_back(name);
  std::vector<std::string> notes = section_notes_;
  notes.reserve(notes.size() + skipped.size());
  for (const auto& [reason, names] : skipped) {
    notes.push_back(absl::StrCat("skipped ", absl::StrJoin(names, ", "), ": ", reason));
  }
  return notes;
}

absl::StatusOr<double> RosNumber(const Yaml& value) {
  const std::string text = value.Text().value_or("");
  absl::string_view angle = absl::StripSuffix(text, ")");
  const bool degrees = value.tag() == "!degrees" || absl::ConsumePrefix(&angle, "deg(");
  if (degrees || value.tag() == "!radians" || absl::ConsumePrefix(&angle, "rad(")) {
    if (const std::optional<double> number = EvaluateAngle(angle)) {
      return *number * (degrees ? std::numbers::pi / 180 : 1);
    }
  }
  return value.Number();
}

}  // namespace fleetloc::formats
