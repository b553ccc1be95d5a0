#include "client/sdk/session.h"

#include <utility>

#include "core/base/status_macros.h"

namespace fleetloc::client {

void SetMaps(std::span<const std::string> maps, v1::ResetRequest& request) {
  request.set_map(maps.front());
  request.mutable_other_maps()->Assign(maps.begin() + 1, maps.end());
}

std::vector<std::string> MapsOf(const v1::ResetRequest& request) {
  std::vector<std::string> maps = {request.map()};
  maps.insert(maps.end(), request.other_maps().begin(), request.other_maps().end());
  return maps;
}

Session::Session(Client client, std::string name)
    : client_(std::move(client)), name_(std::move(name)) {}

absl::StatusOr<Session> Session::Start(Client client, const v1::ResetRequest& request) {
  Session session(std::move(client), request.session());
  FLEETLOC_RETURN_IF_ERROR(session.Reset(request));
  return session;
}

v1::UpdateRequest& Session::Numbered(v1::UpdateRequest& request) {
  request.set_session(name_);
  request.set_epoch(epoch_);
  request.set_sequence(++sequence_);
  return request;
}

absl::StatusOr<v1::UpdateResponse> Session::Update(v1::UpdateRequest& request) {
  return client_.Update(Numbered(request));
}

void Session::StartUpdate(v1::UpdateRequest& request, UpdateDone done) {
  client_.StartUpdate(Numbered(request), std::move(done));
}

void Session::UpdateInTurn(v1::UpdateRequest& first, const NextUpdate& next) {
  client_.UpdateInTurn(Numbered(first), [&](absl::StatusOr<v1::UpdateResponse>& outcome) {
    v1::UpdateRequest* request = next(outcome);
    return request != nullptr ? &Numbered(*request) : nullptr;
  });
}

absl::Status Session::Reset(v1::ResetRequest request) {
  request.set_session(name_);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetResponse response, client_.Reset(request));
  epoch_ = response.epoch();
  sequence_ = 0;
  return absl::OkStatus();
}

absl::StatusOr<v1::KidnapResponse> Session::Kidnap(v1::KidnapRequest request) const {
  request.set_session(name_);
  return client_.Kidnap(request);
}

absl::Status Session::SetOptions(v1::SetOptionsRequest request) const {
  request.set_session(name_);
  return client_.SetOptions(request).status();
}

}  // namespace fleetloc::client
