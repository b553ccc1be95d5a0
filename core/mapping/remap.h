#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/localizer/localizer.h"
#include "core/mapping/proposal.h"

namespace fleetloc {

using ObservationSink = absl::FunctionRef<absl::Status(const Observation&)>;
// Plays a recorded drive from its start, as often as it is called.
using RecordedDrive = std::function<absl::Status(ObservationSink)>;

// How a drive went on the map that was given.
struct DriveReport {
  double tracked_share() const {
    return scan_count == 0 ? 0 : static_cast<double>(tracked_count) / scan_count;
  }
  // With less, what it tracked may have been a look-alike. It then gives no evidence.
  bool localized() const { return tracked_share() >= 0.4; }

  size_t scan_count = 0;
  size_t tracked_count = 0;
};

struct Remapped {
  Proposal proposal;
  // One for each drive.
  std::vector<DriveReport> drives;
};

// Brings a map up to date from drives, the oldest first. Each counts as another robot, and starts
// from `prior`. `options` must have passed ValidateOptions.
//
// It goes in rounds. Each localizes on the last one's result, where goods that have moved no longer
// drag the pose and new floor has walls, and then mends the map that was given afresh.
absl::StatusOr<Remapped> Remap(const MapLayers& map, std::span<const RecordedDrive> drives,
                               const v1::Options& options, const Prior& prior);

}  // namespace fleetloc
