#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/formats/log/log_reader.h"

namespace fleetloc::cli {

// For commands that localize without a server. Hands on those of a log's updates that the server
// would accept, with a progress bar. Returns notes on those that it skipped.
absl::StatusOr<std::vector<std::string>> ForEachValidUpdate(
    formats::LogReader& log, absl::FunctionRef<absl::Status(const v1::UpdateRequest&)> use);

}  // namespace fleetloc::cli
