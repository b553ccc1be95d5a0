#include "client/formats/config/config_file.h"

#include <set>
#include <string>

#include "core/base/status_macros.h"
#include "core/options/options.h"
#include "formats/yaml.h"

namespace fleetloc::formats {

absl::StatusOr<v1::Options> ReadConfigFile(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(const Yaml top, Yaml::Load(path));
  v1::Options options;
  std::set<std::string> seen;
  const auto set = [&](const Yaml& entry) -> absl::Status {
    if (entry.key() == "ros__parameters") {
      return entry.Error("shows a ROS parameter file; pass it with --amcl-params");
    }
    FLEETLOC_ASSIGN_OR_RETURN(const std::string value, entry.Text());
    if (!seen.insert(entry.name()).second) return entry.Error("is given twice");
    const absl::Status status = SetOption(entry.name(), value, options);
    return status.ok() ? status : entry.Locate(status.message());
  };
  for (const Yaml& entry : top.Entries()) {
    // A group is empty when all its options are commented out.
    const bool is_group = v1::Options::descriptor()->FindFieldByName(entry.key()) != nullptr;
    if (!entry.is_mapping() && (entry.present() || !is_group)) FLEETLOC_RETURN_IF_ERROR(set(entry));
    for (const Yaml& option : entry.Entries()) FLEETLOC_RETURN_IF_ERROR(set(option));
  }
  return options;
}

}  // namespace fleetloc::formats
