#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "fleetloc/v1/localization.pb.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// Puts a map together from the messages of one LoadMap call. A map beyond the limits is refused at
// the first message, before its cells have travelled.
class MapUpload {
 public:
  explicit MapUpload(Resources& resources)
      : max_cells_(resources.settings.max_map_cells), memory_(resources.memory_bytes) {}

  // Takes the map out of `piece`.
  absl::Status Add(v1::LoadMapRequest& piece);

  // Returns InvalidArgument if anything is missing.
  absl::Status CheckComplete() const;

  const std::string& name() const { return name_; }
  const v1::Map& map() const { return map_; }
  bool is_new_version() const { return is_new_version_; }

 private:
  absl::Status Begin(v1::LoadMapRequest& first);
  absl::Status AddMovability(const std::string& more);
  absl::Status WrongSize(const char* field, const std::string& bytes) const;

  const int64_t max_cells_;
  Lease memory_;
  std::string name_;
  bool is_new_version_ = false;
  v1::Map map_;
};

int64_t CellCount(const v1::OccupancyGrid& grid);

}  // namespace fleetloc::server
