#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "formats/yaml.h"

namespace fleetloc::formats {

// The amcl node's part of a ROS 1 or ROS 2 parameter file. Each parameter is taken once, so that
// what is left in the end can be listed.
class RosParameters {
 public:
  // Merges what ReadAmclSections finds.
  static absl::StatusOr<RosParameters> Load(
      const std::filesystem::path& path, const std::function<bool(const std::string&)>& is_typical);

  // Null if the parameter is absent, unresolved or taken.
  const Yaml* Find(absl::string_view name) const;
  bool Has(absl::string_view name) const { return Find(name) != nullptr; }
  // Whether the value is a placeholder that a launch file would have filled in.
  bool IsUnresolved(absl::string_view name) const {
    return unresolved_.contains(std::string(name));
  }

  // Nothing if the parameter is absent or unresolved.
  std::optional<Yaml> Take(absl::string_view name);
  // Takes those that are present, and lists them in a note with `reason`.
  void Skip(const std::vector<absl::string_view>& names, const std::string& reason);
  // The same for all that are nested under `group`, or named "`group`.something".
  void SkipGroup(const std::string& group, const std::string& reason);

  // One note for each reason, and one for the parameters that nothing took.
  std::vector<std::string> DescribeSkipped() const;

 private:
  void Add(const Yaml& node);

  // By name, as in "alpha1" or "initial_pose.x".
  std::map<std::string, Yaml> values_;
  std::set<std::string> unresolved_;
  std::map<std::string, std::vector<std::string>> skipped_by_reason_;
  std::vector<std::string> section_notes_;
};

// A number, or one of rosparam's angles: "!degrees 30", "deg(30)", "!radians pi/6" or "rad(pi/6)".
absl::StatusOr<double> RosNumber(const Yaml& value);

}  // namespace fleetloc::formats
