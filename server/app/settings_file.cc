#include "server/app/settings_file.h"

#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "core/base/status_macros.h"
#include "formats/yaml.h"

namespace fleetloc::server {
namespace {

using formats::Yaml;

absl::StatusOr<std::vector<CLI::ConfigItem>> ReadSettings(const CLI::App& app,
                                                          std::istream& input) {
  // CLI11 has opened the file, which may be a pipe that cannot be opened again.
  std::string text(Yaml::kMaxFileBytes + 1, '\0');
  text.resize(input.read(text.data(), std::ssize(text)).gcount());
  FLEETLOC_ASSIGN_OR_RETURN(const Yaml top,
                            Yaml::Parse(std::move(text), app.get_config_ptr()->as<std::string>()));
  std::vector<CLI::ConfigItem> settings;
  std::set<std::string> names;
  for (const Yaml& entry : top.Entries()) {
    const std::string name = absl::StrReplaceAll(entry.key(), {{"_", "-"}});
    const CLI::Option* flag = app.get_option_no_throw("--" + name);
    if (flag == nullptr || !flag->get_configurable()) {
      return entry.Error("is not a setting; `fleetloc-server --help` lists them");
    }
    if (!names.insert(name).second) return entry.Error("is set twice");
    FLEETLOC_ASSIGN_OR_RETURN(const std::string value, entry.Text());
    settings.push_back({.name = name, .inputs = {value}});
  }
  return settings;
}

}  // namespace

std::vector<CLI::ConfigItem> SettingsFile::from_config(std::istream& input) const {
  absl::StatusOr<std::vector<CLI::ConfigItem>> settings = ReadSettings(*app_, input);
  if (!settings.ok()) throw CLI::ConfigError(std::string(settings.status().message()));
  return *std::move(settings);
}

}  // namespace fleetloc::server
