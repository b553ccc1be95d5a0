#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/server_flags.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::cli {

// Reads a map file and prints its notes.
absl::StatusOr<v1::Map> ReadMapAloud(const std::filesystem::path& path);

// Makes sure that the server has `map`, and returns what to call it in a reset. A map that it lacks
// is loaded under a name made of `label` and the content's digest, which cannot clash.
absl::StatusOr<std::string> ServeMap(const client::Client& client, const std::string& label,
                                     const v1::Map& map);

struct ServedMap {
  std::string name;
  // If it came from a file.
  std::optional<v1::Map> content;
};

// For a --map flag, which is a file or else the name of a map on the server.
bool NamesMapFile(const Service& service, const std::filesystem::path& file_or_name);
absl::StatusOr<ServedMap> ServeMapFlag(const Service& service, const std::string& file_or_name);

// `prefix` and random digits, for sessions that must not meet anyone else's.
std::string UniqueName(const std::string& prefix);

}  // namespace fleetloc::cli
