#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/ros/joint.h"
#include "client/formats/ros/names.h"
#include "fleetloc/v1/fleet.pb.h"

namespace fleetloc::formats {

// Streams a log as requests to the service, in memory that does not grow with its length.
//
// CARMEN logs and bags give one update for each scan, in log order, with session, epoch and
// sequence left to the caller. Recordings may hold any request.
class LogReader {
 public:
  virtual ~LogReader() = default;

  // Overwrites `request` and returns true, or returns false at the end. A log that was cut off
  // ends at the cut, with a note. Passing the same message each time reuses its memory.
  virtual absl::StatusOr<bool> Next(v1::RecordedRequest& request) = 0;

  // Of the lidar whose scan Next gave last. Only a bag has one.
  virtual std::optional<Joint> joint() const { return std::nullopt; }

  // The share of the log that has been read, from 0 to 1.
  virtual double progress() const = 0;

  // What the user should know and has not been told yet. Ask after opening and after the end.
  virtual std::vector<std::string> TakeNotes() = 0;
};

// Opens a CARMEN log or a JSON Lines recording (plain or compressed), a ROS 1 bag, or a ROS 2 bag
// (its folder or one of its files). The content tells which, not the name. Nothing is written.
// Only bags use `names`.
absl::StatusOr<std::unique_ptr<LogReader>> OpenLog(const std::filesystem::path& path,
                                                   const NameChoices& names = {});

}  // namespace fleetloc::formats
