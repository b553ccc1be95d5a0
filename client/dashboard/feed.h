#pragma once

#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/sdk/client.h"

namespace fleetloc::dashboard {

// Returns false once the viewer is gone.
using WriteText = absl::FunctionRef<bool(const std::string&)>;

// Writes the fleet, and the belief of `session` if one is named, as web::WatchEvent in JSON, one a
// line. A slow viewer skips events. Returns OK when the viewer leaves or a stop is requested, and
// otherwise the error that broke a stream.
absl::Status WriteFeed(const client::Client& client, const std::string& session,
                       const std::stop_token& stop, WriteText write);

// Writes the event that ends a feed.
void WriteFailure(const absl::Status& status, WriteText write);

}  // namespace fleetloc::dashboard
