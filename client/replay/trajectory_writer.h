#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fleetloc/v1/belief.pb.h"

namespace fleetloc::replay {

// Writes one line for each estimate: TUM if the name ends in .tum, and CSV otherwise.
class TrajectoryWriter {
 public:
  // Replaces the file if it exists. "-" is standard output.
  static absl::StatusOr<TrajectoryWriter> Create(const std::filesystem::path& path);

  absl::Status Write(const v1::Estimate& estimate);
  // Call it last: a full disk may show only here.
  absl::Status Flush();

 private:
  explicit TrajectoryWriter(const std::filesystem::path& path);

  std::ostream& stream();
  absl::Status Check();

  std::filesystem::path path_;
  bool tum_;
  std::ofstream file_;
};

}  // namespace fleetloc::replay
