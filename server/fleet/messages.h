#pragma once

#include <string>

#include "absl/time/time.h"
#include "core/localizer/localizer.h"
#include "core/mapping/proposal.h"
#include "fleetloc/v1/fleet.pb.h"

// Validated requests to the core's types, and its results to messages.
namespace fleetloc::server {

MapLayers LayersOf(const v1::Map& map);
// `map` is the one that the proposal was made for.
void Apply(const Proposal& proposal, v1::Map& map);
// Without its version.
v1::MapInfo InfoOf(const std::string& name, const std::string& digest, const v1::Map& map);
absl::Time TimeOf(const google::protobuf::Timestamp& time);
google::protobuf::Timestamp TimestampOf(absl::Time time);
Prior PriorOf(const v1::ResetRequest& request);
// The one that the request starts from.
v1::Calibration CalibrationOf(const v1::ResetRequest& request);
// Borrows the request's ranges.
Observation ObservationOf(const v1::UpdateRequest& request);

// The message must be empty.
void Fill(const Estimate& estimate, v1::Estimate& message);
void Fill(const ChangedCells& changed, v1::ChangedCells& message);
void Fill(const ChangedPatch& patch, v1::GetMapChangesResponse::Patch& message);
void Fill(const WeightedPoses& particles, v1::Particles& message);
void Fill(const Stages& stages, v1::Stages& message);

}  // namespace fleetloc::server
