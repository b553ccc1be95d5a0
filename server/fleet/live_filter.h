#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/localizer/localizer.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/flight_recorder.h"
#include "server/fleet/loaded_map.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// The part of a session that is in memory: its localizer, driven by validated requests, with what
// follows from each: the flight recorder and the votes on the map. Not thread-safe.
class LiveFilter {
 public:
  // Tells whether long work should stop; see Executor::Interrupted.
  using Interrupted = std::function<bool()>;

  // `start` names the map by its digest.
  static absl::StatusOr<std::unique_ptr<LiveFilter>> Create(const v1::ResetRequest& start,
                                                            std::shared_ptr<LoadedMap> map,
                                                            Resources& resources);

  // An update is Track, then Search if the localizer needs it, then Conclude. An interrupted Track
  // returns Cancelled, and leaves the belief as a restart from a checkpoint would.
  absl::Status Track(const v1::UpdateRequest& request, v1::UpdateResponse& response,
                     const Interrupted& interrupted = nullptr);
  void Search(const Interrupted& interrupted);
  // Skips the search if that has not been done.
  void Conclude(const v1::UpdateRequest& request, v1::UpdateResponse& response);

  // These two call `store` with the checkpoint that results, and change nothing if it fails.
  using Storer = absl::FunctionRef<absl::Status(const v1::ResetRequest&, const Estimate&)>;
  absl::Status Kidnap(const v1::KidnapRequest& request, Storer store);
  // `merged` is the present options with `changed` on top.
  absl::Status SetOptions(const v1::Options& changed, const v1::Options& merged, Storer store);

  // A small reset that brings the belief back.
  v1::ResetRequest Checkpoint() const;

  const Localizer& localizer() const { return *localizer_; }
  const PreparedMap& map() const { return *map_->prepared; }
  const v1::Options& options() const { return start_.options(); }
  uint64_t seed() const { return start_.seed(); }
  const FlightRecorder& recorder() const { return recorder_; }

 private:
  // Lends the localizer the lanes, and tells it when to stop.
  class Threads final : public Executor {
   public:
    explicit Threads(const Lanes& lanes) : lanes_(lanes) {}

    void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override {
      lanes_.ParallelFor(count, task);
    }
    bool Interrupted() const override { return interrupted && interrupted(); }

    LiveFilter::Interrupted interrupted;

   private:
    const Lanes& lanes_;
  };

  LiveFilter(const v1::ResetRequest& start, std::shared_ptr<LoadedMap> map, Resources& resources);

  absl::Status StartFrom(const Prior& prior);
  v1::ResetRequest WithState(SavedState state) const;
  template <typename Request>
  void Record(const Request& request);
  void RestartRecording();
  void VoteOnMap();

  // Without its prior and calibration.
  v1::ResetRequest start_;
  const std::shared_ptr<LoadedMap> map_;
  std::shared_ptr<const Lease> scan_table_memory_;
  Threads threads_;
  std::optional<Localizer> localizer_;
  FlightRecorder recorder_;
  // Whether the present update's search was broken off, which no replay can repeat.
  bool search_was_cut_ = false;
  std::optional<Pose> last_vote_pose_;
  int votes_ = 0;
  uint64_t visit_ = 0;
};

}  // namespace fleetloc::server
