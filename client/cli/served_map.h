#pragma once

#include <optional>
#include <string>
#include <vector>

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
  // On the server.
  std::string name;
  // For the user; see MapLabels.
  std::string label;
  // If it came from a file.
  std::optional<v1::Map> content;
};

// For a --map flag, which is a file or else the name of a map on the server.
bool NamesMapFile(const Service& service, const std::filesystem::path& file_or_name);

// What the user calls the maps of several such flags: a file's stem, or the name. Returns
// InvalidArgument if two are the same.
absl::StatusOr<std::vector<std::string>> MapLabels(const Service& service,
                                                   const std::vector<std::string>& flags);

// One for each flag, in order.
absl::StatusOr<std::vector<ServedMap>> ServeMapFlags(const Service& service,
                                                     const std::vector<std::string>& flags);

// `prefix` and random digits, for sessions that must not meet anyone else's.
std::string UniqueName(const std::string& prefix);

}  // namespace fleetloc::cli
