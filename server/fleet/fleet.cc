#include "server/fleet/fleet.h"

#include <utility>

#include "core/base/status_macros.h"
#include "server/base/name.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {

Fleet::Fleet(int threads, const FleetSettings& settings, std::unique_ptr<Store> store)
    : resources_(threads, settings, std::move(store)),
      maps_(resources_),
      evidence_(resources_, maps_),
      editor_(resources_, maps_, evidence_),
      sessions_(resources_, maps_),
      upkeep_(resources_, maps_, sessions_) {}

void Fleet::Update(UpdateCall call) {
  if (const absl::Status status = Validate(call.request); !status.ok())
    return call.done(status, {});
  const std::shared_ptr<Session> session = sessions_.Entry(call.request.session());
  session->Update(std::move(call));
}

absl::StatusOr<v1::ResetResponse> Fleet::Reset(const v1::ResetRequest& request, Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return sessions_.Entry(request.session())->Reset(request, deadline);
}

absl::StatusOr<v1::KidnapResponse> Fleet::Kidnap(const v1::KidnapRequest& request,
                                                 Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return sessions_.Entry(request.session())->Kidnap(request, deadline);
}

absl::StatusOr<v1::SetOptionsResponse> Fleet::SetOptions(const v1::SetOptionsRequest& request,
                                                         Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", request.session()));
  return sessions_.Entry(request.session())->SetOptions(request, deadline);
}

absl::StatusOr<BeliefWatch> Fleet::Watch(const v1::GetBeliefRequest& request) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  return BeliefWatch(sessions_.Entry(request.session()), request, resources_);
}

absl::StatusOr<v1::GetSessionResponse> Fleet::GetSession(const std::string& name) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  return sessions_.Entry(name)->Describe();
}

absl::Status Fleet::ReadRecording(const std::string& name, FlightRecorder::Visitor visit) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  return sessions_.Entry(name)->ReadRecording(visit);
}

absl::Status Fleet::DeleteSession(const std::string& name) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("session", name));
  FLEETLOC_RETURN_IF_ERROR(sessions_.Entry(name)->Delete());
  sessions_.Unlist(name);
  return absl::OkStatus();
}

absl::Status Fleet::DeleteMap(const std::string& name) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::set<std::string> in_use, sessions_.DigestsInUse());
  FLEETLOC_RETURN_IF_ERROR(maps_.Delete(name, in_use));
  evidence_.NoteDeletedName();
  return absl::OkStatus();
}

void Fleet::Interrupt() {
  resources_.stopping = true;
  resources_.store->LosePatience();
}

}  // namespace fleetloc::server
