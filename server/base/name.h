#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace fleetloc::server {

// The name of a session, map or token is 1 to 128 bytes of printable UTF-8 with no space at either
// end. `field` is what the error calls it.
absl::Status ValidateName(const char* field, absl::string_view name);

// "session 'a'", for messages.
std::string Named(const char* kind, absl::string_view name);

}  // namespace fleetloc::server
