#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc {

// In lower-case hexadecimal.
std::string Sha256(absl::string_view bytes);

// The digest that a server gives this map.
inline std::string MapDigest(const v1::Map& map) { return Sha256(map.SerializeAsString()); }

}  // namespace fleetloc
