#pragma once

#include <istream>
#include <vector>

#include "CLI/CLI.hpp"

namespace fleetloc::server {

// Lets CLI11 read --config as YAML, like the project's other files: one `flag: value` a line.
class SettingsFile final : public CLI::ConfigBase {
 public:
  // `app` has the flags, and must outlive this.
  explicit SettingsFile(const CLI::App& app) : app_(&app) {}

  // Throws CLI::ConfigError, as CLI11 expects.
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override;

 private:
  const CLI::App* app_;
};

}  // namespace fleetloc::server
