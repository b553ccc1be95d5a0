#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/executor.h"
#include "core/geometry/region.h"
#include "core/localizer/estimate.h"
#include "core/localizer/prepared_map.h"
#include "core/sensor/observation.h"
#include "core/sensor/placed_scans.h"

namespace fleetloc {
namespace v1 {
class Calibration;
class Options;
}  // namespace v1

// No prior: the robot may be in any free place.
struct Anywhere {};

// What Localizer::Save or Localizer::Checkpoint returned. It is validated, so it may be untrusted.
struct SavedState {
  std::string bytes;
};

// A GaussianPose whose covariance is zero gets a default one.
using Prior = std::variant<Anywhere, GaussianPose, Region, SavedState>;

// Localizes one robot on one map, or on the maps of several floors. The same seed and calls give
// the same results with any executor.
//
// Not thread-safe, but any thread may make the next call.
class Localizer {
 public:
  static constexpr size_t kMaxFloors = 64;

  // `options` must have passed ValidateOptions, and `executor` must outlive the localizer. Returns
  // InvalidArgument for a prior that is off the map or malformed. The first localizer to use a
  // scan model's options on a map builds its table, in time linear in the cell count.
  static absl::StatusOr<Localizer> Create(std::shared_ptr<const PreparedMap> map,
                                          const v1::Options& options, uint64_t seed,
                                          const Prior& prior,
                                          const Executor& executor = SerialExecutor());

  // The same for a robot that may be on any of several floors, and change between them unannounced.
  // They need not share a frame, and a prior holds on each that it lies on. Returns InvalidArgument
  // unless there are 1 to kMaxFloors. A saved state goes by their order; its places on floors that
  // are missing are dropped.
  static absl::StatusOr<Localizer> Create(std::vector<std::shared_ptr<const PreparedMap>> floors,
                                          const v1::Options& options, uint64_t seed,
                                          const Prior& prior,
                                          const Executor& executor = SerialExecutor());

  Localizer(Localizer&&) noexcept;
  Localizer& operator=(Localizer&&) noexcept;
  ~Localizer();

  // Track, then Search if it is needed.
  absl::Status Update(const Observation& observation);

  // The quick part of an update. Returns FailedPrecondition, with nothing changed, for a sensor
  // whose layer the maps lack: scans need walls on every floor. Fills `stages`, if given, when the
  // filter is updated.
  //
  // Returns Cancelled if the executor interrupted it. The belief is then spoilt, and the localizer
  // must be dropped.
  absl::Status Track(const Observation& observation, Stages* stages = nullptr);

  // Whether the update has a slow part, which must be run or skipped before anything else is
  // called. It is separate so that a server can run it at a lower priority.
  bool NeedsSearch() const;
  // Returns false if the executor interrupted it, after which it is still needed.
  bool Search();
  // Leaves it to the next update. The estimate is then as unsure as it was without the search.
  void SkipSearch();

  // Drops the belief. Returns InvalidArgument, with nothing changed, for a region off the map.
  absl::Status Carried(const std::optional<Region>& region);

  // Adds `offset` to the belief's x, y and yaw, and leaves its confidence as it is. To the
  // localizer that is as if the robot had been carried the other way.
  void Displace(const Pose& offset);

  // What the robot has learned about its wheels and lidars. It is part of a saved state.
  v1::Calibration calibration() const;
  // Goes on from what an earlier localizer of the same robot learned. Returns InvalidArgument, with
  // nothing changed, for numbers that learning cannot reach.
  absl::Status SetCalibration(const v1::Calibration& calibration);

  // Keeps the belief. `options` must have passed ValidateOptions.
  void SetOptions(const v1::Options& options);

  // Goes on with another version of a floor's map, in the same frame. Keeps the belief and the
  // estimate. Takes no time to speak of, unless it has to build a table as Create does.
  void SetMap(size_t floor, std::shared_ptr<const PreparedMap> map);

  const Estimate& estimate() const;
  Belief belief() const;

  // The last update's scans, if it had any, thinned and held against the map at the estimated pose.
  std::vector<ClassifiedBeam> ClassifyLastScans() const;
  // The same scans whole, until the next call that changes the localizer. Absent unless they were
  // aligned with the map.
  std::optional<PlacedScans> PlaceLastScans() const;

  // The full state: restored with the same map and options, it goes on exactly as this one does.
  SavedState Save() const;

  // The calibration, and the places believed in without their particles: about 100 bytes each.
  // Restored, they must explain the next scan before the state is tracking again.
  SavedState Checkpoint() const;

  // Without what is shared through the map.
  size_t MemoryBytes() const;

 private:
  struct Impl;
  explicit Localizer(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc
