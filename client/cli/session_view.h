#pragma once

#include "fleetloc/v1/belief.pb.h"
#include "fleetloc/v1/fleet.pb.h"

// Sessions as text for people.
namespace fleetloc::cli {

void PrintSessions(const google::protobuf::RepeatedPtrField<v1::SessionSummary>& sessions);

void PrintSession(const v1::GetSessionResponse& session, const v1::Belief& belief);

// One line, in columns of fixed width.
void PrintBeliefLine(const v1::Belief& belief);

}  // namespace fleetloc::cli
