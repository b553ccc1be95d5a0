#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/localizer/localizer.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/flight_recorder.h"
#include "server/fleet/floor.h"
#include "server/fleet/lookout.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// The part of a session that is in memory: its localizer, driven by validated requests, with what
// follows from each: the flight recorder and the evidence for its maps. Not thread-safe.
class LiveFilter {
 public:
  // Tells whether long work should stop; see Executor::Interrupted.
  using Interrupted = std::function<bool()>;

  // The maps that `start` names do not count. A replay gives no evidence.
  static absl::StatusOr<std::unique_ptr<LiveFilter>> Create(const v1::ResetRequest& start,
                                                            std::vector<Floor> floors,
                                                            bool is_replay, Resources& resources);

  // An update is Track, then Search if the localizer needs it, then Conclude. An interrupted Track
  // returns Cancelled, and leaves the belief as a restart from a checkpoint would.
  absl::Status Track(const v1::UpdateRequest& request, v1::UpdateResponse& response,
                     const Interrupted& interrupted = nullptr);
  void Search(const Interrupted& interrupted);
  // Skips the search if that has not been done.
  void Conclude(const v1::UpdateRequest& request, v1::UpdateResponse& response);

  // These two call `store` with the checkpoint that results, and change nothing if it fails.
  using Storer = absl::FunctionRef<absl::Status(const v1::ResetRequest&)>;
  absl::Status Kidnap(const v1::KidnapRequest& request, Storer store);
  // `merged` is the present options with `changed` on top.
  absl::Status SetOptions(const v1::Options& changed, const v1::Options& merged, Storer store);

  // Goes on with another version of a floor. It is quick if that is ready for the options.
  absl::Status MoveTo(size_t floor, std::shared_ptr<LoadedMap> version);
  // For a robot that has gone quiet, or a filter that is about to end.
  void FinishPass();

  // A small reset that brings the belief back.
  v1::ResetRequest Checkpoint() const;
  // What else the store needs.
  stored::SessionAppendix Appendix() const;
  // Of the floors and of the recording.
  std::set<std::string> NeededDigests() const;
  // The message must be empty.
  void FillEstimate(v1::Estimate& message) const;

  const Localizer& localizer() const { return *localizer_; }
  const std::vector<Floor>& floors() const { return floors_; }
  // The estimate's.
  const Floor& floor() const { return floors_[localizer_->estimate().floor]; }
  double free_area_m2() const;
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

  using TableShares = std::vector<std::shared_ptr<const LoadedMap::TableShare>>;

  LiveFilter(const v1::ResetRequest& start, std::vector<Floor> floors, bool is_replay,
             Resources& resources);

  absl::StatusOr<TableShares> ReserveScanTables(const v1::Options& options) const;
  absl::Status StartFrom(const Prior& prior);
  v1::ResetRequest WithState(SavedState state) const;
  template <typename Request>
  void Record(const Request& request);
  void RestartRecording();
  void RecordMove();

  // Without its maps, prior and calibration.
  v1::ResetRequest start_;
  std::vector<Floor> floors_;
  const bool is_replay_;
  // One for each floor.
  TableShares scan_tables_;
  Threads threads_;
  std::optional<Localizer> localizer_;
  FlightRecorder recorder_;
  // Whether the present update's search was broken off, which no replay can repeat.
  bool search_was_cut_ = false;
  // Whether a floor has moved to another version since the last request.
  bool has_moved_ = false;
  std::optional<Lookout> lookout_;
};

}  // namespace fleetloc::server
