#include "server/fleet/messages.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "fleetloc/v1/filter_state.pb.h"
#include "proto/convert.h"

namespace fleetloc::server {
namespace {

OccupancyGrid GridOf(const v1::OccupancyGrid& grid) {
  const auto* cells = reinterpret_cast<const Cell*>(grid.cells().data());
  return {.layout = {.width = static_cast<int>(grid.width()),
                     .height = static_cast<int>(grid.height()),
                     .resolution_m = grid.resolution_m(),
                     .map_from_grid = FromProto(grid.origin())},
          .cells = {cells, cells + grid.cells().size()}};
}

Scan ScanOf(const v1::Scan& scan) {
  const v1::Mount& mount = scan.mount();
  return {.mount = {mount.x_m(), mount.y_m(), mount.roll_rad(), mount.pitch_rad(), mount.yaw_rad()},
          .angle_min_rad = scan.angle_min_rad(),
          .angle_increment_rad = scan.angle_increment_rad(),
          .time_increment_s = scan.time_increment_s(),
          .range_min_m = scan.range_min_m(),
          .range_max_m = std::isinf(scan.range_max_m()) ? 0 : scan.range_max_m(),
          .ranges_m = {scan.ranges_m().data(), static_cast<size_t>(scan.ranges_m_size())},
          .intensities = {scan.intensities().data(), static_cast<size_t>(scan.intensities_size())},
          .deskewed = scan.deskewed()};
}

template <typename Value>
std::optional<Value> IfPresent(bool present, const Value& value) {
  return present ? std::optional(value) : std::nullopt;
}

void FillDiagnostics(const Diagnostics& diagnostics, v1::Diagnostics& message) {
  message.set_filter_updated(diagnostics.filter_updated);
  message.set_particle_count(diagnostics.particle_count);
  message.set_effective_sample_size(diagnostics.effective_sample_size);
  message.set_distinct_particles(diagnostics.distinct_particles);
  message.set_log_evidence(diagnostics.log_evidence);
  message.set_injection_rate(diagnostics.injection_rate);
  message.set_resampled(diagnostics.resampled);
  message.set_searched(diagnostics.searched);
  message.set_hypothesis_count(diagnostics.hypothesis_count);
  message.set_blocked_fraction(diagnostics.blocked_fraction);
  message.set_through_wall_fraction(diagnostics.through_wall_fraction);
  message.set_odometry_jumped(diagnostics.odometry_jumped);
}

}  // namespace

MapLayers LayersOf(const v1::Map& map) {
  MapLayers layers;
  if (map.has_grid()) layers.grid = GridOf(map.grid());
  if (map.has_floor_plan()) {
    layers.floor_plan = FloorPlan{.boundary = FromProto(map.floor_plan().boundary())};
    for (const v1::Polygon& block : map.floor_plan().blocks()) {
      layers.floor_plan->blocks.push_back(FromProto(block));
    }
  }
  for (const v1::Landmark& landmark : map.landmarks()) {
    layers.landmarks.push_back(
        {IfPresent(landmark.has_id(), landmark.id()), {landmark.x_m(), landmark.y_m()}});
  }
  for (const v1::Zone& zone : map.zones()) {
    layers.zones.push_back({zone.kind(), FromProto(zone.area())});
  }
  if (map.has_bounds()) layers.bounds = FromProto(map.bounds());
  layers.movability.assign(map.grid().movability().begin(), map.grid().movability().end());
  for (const v1::Polygon& area : map.movable_areas())
    layers.movable_areas.push_back(FromProto(area));
  for (const v1::Polygon& area : map.fixed_areas()) layers.fixed_areas.push_back(FromProto(area));
  return layers;
}

void Apply(const Proposal& proposal, v1::Map& map) {
  const auto& [layout, cells] = proposal.grid;
  v1::OccupancyGrid& grid = *map.mutable_grid();
  grid.set_width(layout.width);
  grid.set_height(layout.height);
  *grid.mutable_origin() = ToProto(layout.map_from_grid);
  grid.set_cells(cells.data(), cells.size());
  grid.set_movability(proposal.movability.data(), proposal.movability.size());
}

v1::MapInfo InfoOf(const std::string& name, const std::string& digest, const v1::Map& map) {
  v1::MapInfo info;
  info.set_name(name);
  info.set_digest(digest);
  info.set_width(map.grid().width());
  info.set_height(map.grid().height());
  info.set_resolution_m(map.grid().resolution_m());
  const std::string& cells = map.grid().cells();
  info.set_occupied_cells(std::ranges::count(cells, static_cast<char>(Cell::kOccupied)));
  info.set_free_cells(std::ranges::count(cells, static_cast<char>(Cell::kFree)));
  info.set_unknown_cells(cells.size() - info.occupied_cells() - info.free_cells());
  if (map.has_floor_plan()) info.set_polygon_count(1 + map.floor_plan().blocks_size());
  info.set_landmark_count(map.landmarks_size());
  info.set_zone_count(map.zones_size());
  return info;
}

absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

google::protobuf::Timestamp TimestampOf(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp message;
  message.set_seconds(parts.tv_sec);
  message.set_nanos(parts.tv_nsec);
  return message;
}

Prior PriorOf(const v1::ResetRequest& request) {
  if (request.has_gaussian()) {
    return GaussianPose{FromProto(request.gaussian().mean()),
                        FromProto(request.gaussian().covariance())};
  }
  if (request.has_region()) return FromProto(request.region());
  if (request.has_filter_state()) return SavedState{request.filter_state()};
  return Anywhere{};
}

v1::Calibration CalibrationOf(const v1::ResetRequest& request) {
  v1::FilterState state;
  return request.has_filter_state() && state.ParseFromString(request.filter_state())
             ? state.calibration()
             : request.calibration();
}

Observation ObservationOf(const v1::UpdateRequest& request) {
  Observation observation{.stamp_s = request.stamp_s(), .odometry_epoch = request.odometry_epoch()};
  if (request.has_odometry()) observation.odom_from_base = FromProto(request.odometry());
  if (request.has_command()) {
    observation.command = {FromProto(request.command().velocity()), request.command().duration_s()};
  }
  if (request.has_velocity()) observation.velocity = FromProto(request.velocity());
  for (const v1::Scan& scan : request.scans()) observation.scans.push_back(ScanOf(scan));
  for (const v1::Sighting& sighting : request.sightings()) {
    observation.sightings.push_back(
        {IfPresent(sighting.has_id(), sighting.id()),
         IfPresent(sighting.has_range_m(), sighting.range_m()),
         IfPresent(sighting.has_bearing_rad(), sighting.bearing_rad())});
  }
  for (const v1::ZoneDetection& detection : request.zone_detections()) {
    observation.zone_detections.push_back({detection.kind(), detection.detected()});
  }
  return observation;
}

void Fill(const Estimate& estimate, v1::Estimate& message) {
  static_assert(static_cast<int>(State::kLost) + v1::STATE_SEARCHING == v1::STATE_LOST);
  message.set_stamp_s(estimate.stamp_s);
  message.set_state(static_cast<v1::State>(static_cast<int>(estimate.state) + v1::STATE_SEARCHING));
  if (estimate.map_from_base) {
    *message.mutable_pose() = ToProto(*estimate.map_from_base);
    *message.mutable_covariance() = ToProto(estimate.covariance);
  }
  if (estimate.map_from_odom) *message.mutable_map_from_odom() = ToProto(*estimate.map_from_odom);
  message.set_map_fit(estimate.map_fit);
  message.set_jump_count(estimate.jump_count);
  FillDiagnostics(estimate.diagnostics, *message.mutable_diagnostics());
  static_assert(Finding::kKindCount == v1::Finding::Kind_MAX);
  for (const Finding& finding : estimate.findings) {
    v1::Finding& added = *message.add_findings();
    added.set_kind(static_cast<v1::Finding::Kind>(static_cast<int>(finding.kind) + 1));
    if (finding.lidar_mount) *added.mutable_lidar_mount() = ToProto(*finding.lidar_mount);
    if (finding.measured_mount) *added.mutable_measured_mount() = ToProto(*finding.measured_mount);
  }
}

void Fill(const ChangedCells& changed, v1::ChangedCells& message) {
  message.set_appeared(changed.appeared);
  message.set_vanished(changed.vanished);
  message.set_discovered(changed.discovered);
}

void Fill(const ChangedPatch& patch, v1::GetMapChangesResponse::Patch& message) {
  using Patch = v1::GetMapChangesResponse::Patch;
  message.set_x_m(patch.centre.x_m);
  message.set_y_m(patch.centre.y_m);
  message.set_kind(patch.kind == ChangedPatch::Kind::kAppeared ? Patch::KIND_APPEARED
                                                               : Patch::KIND_VANISHED);
  message.set_persistence(patch.persistence);
}

void Fill(const WeightedPoses& particles, v1::Particles& message) {
  *message.mutable_origin() = ToProto(particles.origin);
  message.mutable_x_m()->Add(particles.x_m.begin(), particles.x_m.end());
  message.mutable_y_m()->Add(particles.y_m.begin(), particles.y_m.end());
  message.mutable_yaw_rad()->Add(particles.yaw_rad.begin(), particles.yaw_rad.end());
  message.mutable_weights()->Add(particles.weights.begin(), particles.weights.end());
}

void Fill(const Stages& stages, v1::Stages& message) {
  Fill(stages.predicted, *message.mutable_predicted());
  Fill(stages.weighted, *message.mutable_weighted());
  Fill(stages.resampled, *message.mutable_resampled());
}

}  // namespace fleetloc::server
