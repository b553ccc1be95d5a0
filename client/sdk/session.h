#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sdk/client.h"

namespace fleetloc::client {

// Names the floors that the robot may be on, as `map` and `other_maps`. There must be at least one.
void SetMaps(std::span<const std::string> maps, v1::ResetRequest& request);
std::vector<std::string> MapsOf(const v1::ResetRequest& request);

// A robot's session in which every update counts and is waited for, as in a replay or a simulation.
// A robot that drives wants a Tracker.
//
// Not thread-safe.
class Session {
 public:
  // Creates or restarts the session that `request` names.
  static absl::StatusOr<Session> Start(Client client, const v1::ResetRequest& request);

  // Fills in the request's session, epoch and sequence number. A retry keeps the number, so the
  // update is applied once however often it is sent.
  absl::StatusOr<v1::UpdateResponse> Update(v1::UpdateRequest& request);
  // See Client for these two.
  void StartUpdate(v1::UpdateRequest& request, UpdateDone done);
  void UpdateInTurn(v1::UpdateRequest& first, const NextUpdate& next);

  // These fill in the session.
  absl::Status Reset(v1::ResetRequest request);
  absl::StatusOr<v1::KidnapResponse> Kidnap(v1::KidnapRequest request) const;
  absl::Status SetOptions(v1::SetOptionsRequest request) const;

  const std::string& name() const { return name_; }

 private:
  Session(Client client, std::string name);

  v1::UpdateRequest& Numbered(v1::UpdateRequest& request);

  Client client_;
  std::string name_;
  uint64_t epoch_ = 0;
  uint64_t sequence_ = 0;
};

}  // namespace fleetloc::client
