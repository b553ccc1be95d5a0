#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetloc::formats {

// `text` in quotes for a message: shortened, and with control characters escaped.
std::string Quoted(absl::string_view text);

// The first few, with commas between.
std::string QuotedList(const std::vector<std::string>& texts);

}  // namespace fleetloc::formats
