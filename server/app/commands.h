#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/auth/tokens.h"
#include "server/rpc/config.h"

namespace fleetloc::server {

// SIGINT and SIGTERM. They must be blocked before the first thread starts.
sigset_t StopSignals();

// Runs until one of them comes, then drains.
absl::Status ServeUntilSignal(const Config& config);

// Asks the health service of the server that runs with `config` on this machine.
absl::Status CheckHealth(const Config& config);

// Prints each new token with its role and name.
absl::Status CreateCredentials(const std::string& folder, const std::vector<std::string>& hosts,
                               const std::vector<Caller>& callers);
absl::Status PrintTokenHolders(const std::string& folder);

}  // namespace fleetloc::server
