#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/belief_watch.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/resources.h"
#include "server/fleet/session.h"

namespace fleetloc::server {

// All maps and sessions of one server. It takes requests as they come off the wire and validates
// them; the .proto files say what each does.
//
// Thread-safe. All calls but Update block.
class Fleet {
 public:
  Fleet(int threads, const FleetSettings& settings, std::unique_ptr<Store> store);
  // Checkpoints every session. No call may be under way.
  ~Fleet();

  void Update(UpdateCall call);
  absl::StatusOr<v1::ResetResponse> Reset(const v1::ResetRequest& request,
                                          Deadline deadline = Deadline::max());
  absl::StatusOr<v1::KidnapResponse> Kidnap(const v1::KidnapRequest& request,
                                            Deadline deadline = Deadline::max());
  absl::StatusOr<v1::SetOptionsResponse> SetOptions(const v1::SetOptionsRequest& request,
                                                    Deadline deadline = Deadline::max());
  absl::StatusOr<BeliefWatch> Watch(const v1::GetBeliefRequest& request);
  absl::StatusOr<v1::GetSessionResponse> GetSession(const std::string& name);
  absl::StatusOr<std::vector<v1::RecordedRequest>> GetRecording(const std::string& name);
  absl::Status DeleteSession(const std::string& name);
  absl::Status DeleteMap(const std::string& name);

  // All sessions, on any replica, ordered by name.
  absl::StatusOr<std::vector<v1::SessionSummary>> ListSessions();
  // The same for those who ask often. What is not in this server's memory may be a second old, or
  // older while the store is out of reach.
  std::vector<v1::SessionSummary> RecentSessions();
  std::vector<v1::SessionSummary> SessionsInMemory() const;

  // Checkpoints the sessions that have changed and unloads the idle ones. It runs by itself at the
  // checkpoint interval.
  void Maintain();

  MapCatalog& maps() { return maps_; }
  Resources& resources() { return resources_; }
  uint64_t failed_checkpoints() const { return failed_checkpoints_; }

 private:
  struct Listing {
    absl::Time time;
    std::map<std::string, v1::SessionSummary> sessions;
  };

  // Makes an entry for any name. Whether the session exists is for the store to say.
  std::shared_ptr<Session> Find(const std::string& name);
  std::vector<std::shared_ptr<Session>> Entries() const;
  void Tick();
  void WriteCheckpoints(std::span<const std::shared_ptr<Session>> sessions);
  // These need `listing_mutex_`.
  absl::Status ReadListing();
  std::vector<v1::SessionSummary> MergedListing() const;

  Resources resources_;
  MapCatalog maps_;

  mutable std::mutex sessions_mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Session>> sessions_;

  std::mutex listing_mutex_;
  Listing listing_;

  std::mutex maintenance_mutex_;
  absl::Status checkpoint_status_;
  std::atomic<uint64_t> failed_checkpoints_ = 0;
  // Since the maintainer last maintained.
  int ticks_ = 0;
  std::jthread maintainer_;
};

}  // namespace fleetloc::server
