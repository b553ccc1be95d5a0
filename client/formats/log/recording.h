#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fleetloc/v1/fleet.pb.h"

// A recording is JSON Lines of v1::RecordedRequest. Every number reads back exactly.
namespace fleetloc::formats {

// One line, with its line feed.
std::string FormatRecordingLine(const v1::RecordedRequest& request);

class RecordingWriter {
 public:
  // Replaces the file if it exists.
  static absl::StatusOr<RecordingWriter> Create(const std::filesystem::path& path);

  absl::Status Write(const v1::RecordedRequest& request);
  // Call it last: a full disk may show only here.
  absl::Status Close();

 private:
  explicit RecordingWriter(const std::filesystem::path& path) : path_(path), file_(path) {}
  absl::Status Check() const;

  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace fleetloc::formats
