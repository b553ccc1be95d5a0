#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "client/formats/log/log_reader.h"

namespace fleetloc::formats {

// `path` is a bag's folder or one file.
absl::StatusOr<std::unique_ptr<LogReader>> OpenBagLog(const std::filesystem::path& path,
                                                      const NameChoices& names);

}  // namespace fleetloc::formats
