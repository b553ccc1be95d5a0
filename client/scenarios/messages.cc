#include "client/scenarios/messages.h"

#include "proto/convert.h"

namespace fleetloc::sim {
namespace {

void WriteGrid(const OccupancyGrid& grid, v1::OccupancyGrid& message) {
  message.set_width(grid.layout.width);
  message.set_height(grid.layout.height);
  message.set_resolution_m(grid.layout.resolution_m);
  *message.mutable_origin() = ToProto(grid.layout.map_from_grid);
  message.set_cells(grid.cells.data(), grid.cells.size());
}

void WriteScan(const Scan& scan, v1::Scan& message) {
  v1::Mount& mount = *message.mutable_mount();
  mount.set_x_m(scan.mount.x_m);
  mount.set_y_m(scan.mount.y_m);
  mount.set_roll_rad(scan.mount.roll_rad);
  mount.set_pitch_rad(scan.mount.pitch_rad);
  mount.set_yaw_rad(scan.mount.yaw_rad);
  message.set_angle_min_rad(scan.angle_min_rad);
  message.set_angle_increment_rad(scan.angle_increment_rad);
  message.set_time_increment_s(scan.time_increment_s);
  message.set_range_min_m(scan.range_min_m);
  message.set_range_max_m(scan.range_max_m);
  message.mutable_ranges_m()->Add(scan.ranges_m.begin(), scan.ranges_m.end());
  message.mutable_intensities()->Add(scan.intensities.begin(), scan.intensities.end());
  message.set_deskewed(scan.deskewed);
}

}  // namespace

v1::Map ToMap(const MapLayers& layers) {
  v1::Map map;
  if (layers.grid) WriteGrid(*layers.grid, *map.mutable_grid());
  if (layers.floor_plan) {
    v1::FloorPlan& plan = *map.mutable_floor_plan();
    *plan.mutable_boundary() = ToProto(layers.floor_plan->boundary);
    for (const Polygon& block : layers.floor_plan->blocks) *plan.add_blocks() = ToProto(block);
  }
  for (const Landmark& landmark : layers.landmarks) {
    v1::Landmark& message = *map.add_landmarks();
    if (landmark.id) message.set_id(*landmark.id);
    message.set_x_m(landmark.position.x_m);
    message.set_y_m(landmark.position.y_m);
  }
  for (const Zone& zone : layers.zones) {
    v1::Zone& message = *map.add_zones();
    message.set_kind(zone.kind);
    *message.mutable_area() = ToProto(zone.area);
  }
  if (layers.bounds) *map.mutable_bounds() = ToProto(*layers.bounds);
  return map;
}

v1::UpdateRequest ToUpdateRequest(const Observation& observation) {
  v1::UpdateRequest request;
  request.set_stamp_s(observation.stamp_s);
  if (observation.odom_from_base)
    *request.mutable_odometry() = ToProto(*observation.odom_from_base);
  if (observation.command) {
    *request.mutable_command()->mutable_velocity() = ToProto(observation.command->velocity);
    request.mutable_command()->set_duration_s(observation.command->duration_s);
  }
  request.set_odometry_epoch(observation.odometry_epoch);
  if (observation.velocity) *request.mutable_velocity() = ToProto(*observation.velocity);
  for (const Scan& scan : observation.scans) WriteScan(scan, *request.add_scans());
  for (const Sighting& sighting : observation.sightings) {
    v1::Sighting& message = *request.add_sightings();
    if (sighting.id) message.set_id(*sighting.id);
    if (sighting.range_m) message.set_range_m(*sighting.range_m);
    if (sighting.bearing_rad) message.set_bearing_rad(*sighting.bearing_rad);
  }
  for (const ZoneDetection& detection : observation.zone_detections) {
    v1::ZoneDetection& message = *request.add_zone_detections();
    message.set_kind(detection.kind);
    message.set_detected(detection.detected);
  }
  return request;
}

}  // namespace fleetloc::sim
