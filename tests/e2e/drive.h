#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/geometry/pose.h"
#include "fleetloc/v1/fleet.pb.h"
#include "tests/support/files.h"
#include "tests/support/process.h"

namespace fleetloc::test {

std::string InitialPoseFlag(const Pose& pose);

// A simulated drive through the office, with the files that a user would bring.
class Drive {
 public:
  explicit Drive(int scans, uint64_t seed = 1);

  // Writes the requests as a recording, and returns its path.
  std::string WriteLog(const std::string& name) const;

  // Runs `fleetloc replay` on the map and log, with further flags.
  Outcome Replay(const std::vector<std::string>& flags) const;

  TempFolder folder;
  std::vector<v1::RecordedRequest> requests;
  std::vector<Pose> truth;
  v1::Map content;
  // Paths.
  std::string map;
  std::string log;
  std::string reference;
  // The flag for the true start.
  std::string initial_pose;
};

struct CsvRow {
  double stamp_s = 0;
  Pose pose;
  std::string state;
};

// Every row must have a pose.
std::vector<CsvRow> ParseCsv(const std::string& text);

// The numbers of a flat JSON object. Throws if the command failed.
std::map<std::string, double> FiguresOf(const Outcome& outcome);

// Standard output. Throws if the command failed.
std::string OutputOf(const Outcome& outcome);

}  // namespace fleetloc::test
