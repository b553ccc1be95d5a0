#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/localizer/localizer.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/flight_recorder.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// The part of a session that is in memory: its localizer, driven by validated requests, with what
// follows from each: the flight recorder and the votes on the map. Not thread-safe.
class LiveFilter {
 public:
  // `start` names the map by its digest.
  static absl::StatusOr<std::unique_ptr<LiveFilter>> Create(v1::ResetRequest start,
                                                            std::shared_ptr<LoadedMap> map,
                                                            Resources& resources);

  LiveFilter(v1::ResetRequest start, std::shared_ptr<LoadedMap> map, Localizer localizer,
             FlightRecorder recorder);

  // An update is Track, then Search if the localizer needs it, then Conclude.
  absl::Status Track(const v1::UpdateRequest& request, v1::UpdateResponse& response);
  void Search() { localizer_.Search(); }
  void Conclude(const v1::UpdateRequest& request, v1::UpdateResponse& response);

  absl::Status Kidnap(const v1::KidnapRequest& request);

  // `merged` is the present options with those of `request` on top.
  void SetOptions(const v1::SetOptionsRequest& request, const v1::Options& merged);

  // A small reset that brings the belief back.
  v1::ResetRequest Checkpoint() const;

  const Localizer& localizer() const { return localizer_; }
  const MapLayers& layers() const { return map_->prepared->layers(); }
  const v1::Options& options() const { return start_.options(); }
  uint64_t seed() const { return start_.seed(); }
  const FlightRecorder& recorder() const { return recorder_; }

 private:
  v1::ResetRequest WithState(SavedState state) const;
  template <typename Request>
  void Record(const Request& request);
  void VoteOnMap();

  // Without its prior and calibration.
  v1::ResetRequest start_;
  const std::shared_ptr<LoadedMap> map_;
  Localizer localizer_;
  FlightRecorder recorder_;
  std::optional<Pose> last_vote_pose_;
  int votes_ = 0;
  uint64_t visit_ = 0;
};

}  // namespace fleetloc::server
