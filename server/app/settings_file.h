#pragma once

#include <istream>
#include <vector>

#include "CLI/CLI.hpp"

namespace fleetloc::server {

// Lets CLI11 read --config as YAML, like the project's other files: one `flag: value` a line.
class SettingsFile final : public CLI::ConfigBase {
 public:
  // Throws CLI::ConfigError, as CLI11 expects.
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override;
};

}  // namespace fleetloc::server
