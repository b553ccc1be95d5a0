#include "server/app/settings_file.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "yaml-cpp/yaml.h"

namespace fleetloc::server {
namespace {

[[noreturn]] void Refuse(const YAML::Mark& mark, const std::string& problem) {
  throw CLI::ConfigError(absl::StrCat("--config, line ", mark.line + 1, ": ", problem));
}

}  // namespace

std::vector<CLI::ConfigItem> SettingsFile::from_config(std::istream& input) const {
  std::vector<CLI::ConfigItem> settings;
  std::set<std::string> names;
  try {
    for (const YAML::Node& document : YAML::LoadAll(input)) {
      if (document.IsNull()) continue;
      if (!document.IsMap()) Refuse(document.Mark(), "it must read like `max-sessions: 500`");
      for (const auto& entry : document) {
        const std::string name = absl::StrReplaceAll(entry.first.Scalar(), {{"_", "-"}});
        if (!entry.second.IsScalar()) Refuse(entry.first.Mark(), name + " needs one value");
        if (!names.insert(name).second) Refuse(entry.first.Mark(), name + " is set twice");
        settings.push_back({.name = name, .inputs = {entry.second.Scalar()}});
      }
    }
  } catch (const YAML::Exception& error) {
    Refuse(error.mark, error.msg);
  }
  return settings;
}

}  // namespace fleetloc::server
