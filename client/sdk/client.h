#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/sdk/connection.h"
#include "fleetloc/v1/fleet.pb.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::client {

struct Patience {
  // The deadline of one attempt. Transfers of maps and recordings get ten minutes.
  std::chrono::milliseconds deadline = std::chrono::seconds(30);
  // How long a call that is safe to repeat is tried again while the server is out of reach.
  std::chrono::milliseconds retry_for = std::chrono::seconds(10);
};

// Whether the error is the link's and not the request's, so that the same call may yet succeed.
bool IsTransient(const absl::Status& status);

// Takes the outcome of one update and returns the next to send, or null. That request must stay as
// it is until the function is called again.
using NextUpdate = std::function<v1::UpdateRequest*(absl::StatusOr<v1::UpdateResponse>& outcome)>;

// Takes the outcome of one update, on one of gRPC's threads. It must make no blocking call.
using UpdateDone = std::function<void(absl::StatusOr<v1::UpdateResponse> outcome)>;

// Every call of both services, blocking. An error carries the server's code and message. The .proto
// files say what each call does; a robot will rather use a Session or a Tracker.
//
// Thread-safe. Copies are cheap and share the connection.
class Client {
 public:
  // Does not wait for the server.
  static absl::StatusOr<Client> Connect(const Connection& connection = {});
  // For example on an embedded server's channel.
  explicit Client(std::shared_ptr<grpc::Channel> channel);

  // Copies that differ in one respect.
  absl::StatusOr<Client> WithToken(const std::string& token) const;
  Client WithPatience(const Patience& patience) const;
  // Once a stop is requested, calls under way and later ones return Cancelled.
  Client WithStop(std::stop_token stop) const;

  // `map` is a name or a digest. Large maps travel in pieces.
  absl::StatusOr<v1::MapInfo> LoadMap(const std::string& name, const v1::Map& map) const;
  // For a name that is in use, whose robots move to `map`.
  absl::StatusOr<v1::MapInfo> LoadMapVersion(const std::string& name, const v1::Map& map) const;
  absl::StatusOr<v1::Map> GetMap(const std::string& map) const;
  // For an earlier version, or the proposal.
  absl::StatusOr<v1::Map> GetMapVersion(const v1::GetMapRequest& request) const;
  absl::StatusOr<v1::MapInfo> DescribeMap(const std::string& map) const;
  absl::StatusOr<v1::ListMapsResponse> ListMaps() const;
  absl::Status DeleteMap(const std::string& map) const;
  absl::StatusOr<v1::GetMapChangesResponse> GetMapChanges(const std::string& map) const;
  absl::StatusOr<v1::GetMapHistoryResponse> GetMapHistory(const std::string& name) const;
  // These take effect at most once, however often they are sent: without an `expected_version`,
  // they expect the one that the name stands at when they begin.
  absl::StatusOr<v1::PublishMapResponse> PublishMap(v1::PublishMapRequest request) const;
  absl::StatusOr<v1::RollBackMapResponse> RollBackMap(v1::RollBackMapRequest request) const;

  absl::StatusOr<v1::ResetResponse> Reset(const v1::ResetRequest& request) const;
  absl::StatusOr<v1::UpdateResponse> Update(const v1::UpdateRequest& request) const;
  // Returns at once, and makes one attempt. The client and `request` must last until `done` is
  // called.
  void StartUpdate(const v1::UpdateRequest& request, UpdateDone done) const;
  // As Update in a loop, but without a switch of threads for each, which on an embedded server
  // costs more than localizing. `next` mostly runs on one of gRPC's threads, so it must make no
  // call.
  void UpdateInTurn(const v1::UpdateRequest& first, const NextUpdate& next) const;
  // A drill is never repeated, because each one displaces the belief again.
  absl::StatusOr<v1::KidnapResponse> Kidnap(const v1::KidnapRequest& request) const;
  absl::StatusOr<v1::SetOptionsResponse> SetOptions(const v1::SetOptionsRequest& request) const;

  absl::StatusOr<v1::GetCallerResponse> GetCaller() const;
  // Here and in WatchFleet, the pages of a large fleet are put together.
  absl::StatusOr<v1::ListSessionsResponse> ListSessions() const;
  absl::StatusOr<v1::GetSessionResponse> GetSession(const std::string& session) const;
  absl::Status DeleteSession(const std::string& session) const;
  absl::StatusOr<std::vector<v1::RecordedRequest>> GetRecording(const std::string& session) const;

  // The first belief of the stream, which is the present one.
  absl::StatusOr<v1::Belief> GetBelief(const v1::GetBeliefRequest& request) const;

  // Call `on_message` on the caller's thread until it returns false, which is a success. A stream
  // that breaks is opened again.
  absl::Status WatchBelief(const v1::GetBeliefRequest& request,
                           const std::function<bool(const v1::Belief&)>& on_message) const;
  absl::Status WatchFleet(
      const v1::WatchFleetRequest& request,
      const std::function<bool(const v1::WatchFleetResponse&)>& on_message) const;

 private:
  friend class Call;
  struct Stubs;

  absl::StatusOr<v1::MapInfo> Upload(const std::string& name, const v1::Map& map,
                                     bool new_version) const;

  std::shared_ptr<Stubs> stubs_;
  std::string authorization_;
  Patience patience_;
  std::stop_token stop_;
};

}  // namespace fleetloc::client
