#include "client/sim/world.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/map/rasterize.h"

namespace fleetloc::sim {
namespace {

constexpr double kRackShiftM = 0.5;
constexpr double kClearanceM = 0.4;

void MovePolygon(const Pose& motion, Polygon& polygon) {
  for (Point& vertex : polygon) vertex = motion * vertex;
}

// At `from`, facing `to`.
Pose Facing(const Point& from, const Point& to) {
  return {from.x_m, from.y_m, std::atan2(to.y_m - from.y_m, to.x_m - from.x_m)};
}

bool HasRoom(const IndexedFloorPlan& walls, Pose pose) {
  constexpr int kDirections = 16;
  for (int i = 0; i < kDirections; ++i) {
    pose.yaw_rad += 2 * std::numbers::pi / kDirections;
    if (walls.CastRay(pose, kClearanceM) < kClearanceM) return false;
  }
  return walls.IsFree(pose.position());
}

}  // namespace

FloorPlan WallsOf(const World& world) {
  FloorPlan walls = world.building.value_or(FloorPlan{});
  walls.blocks.insert(walls.blocks.end(), world.racks.begin(), world.racks.end());
  return walls;
}

MapLayers ExactMapOf(const World& world) {
  MapLayers map{.landmarks = world.landmarks, .zones = world.zones};
  if (world.building) {
    map.floor_plan = WallsOf(world);
  } else {
    map.bounds = world.bounds;
  }
  return map;
}

MapLayers GridMapOf(const World& world, double resolution_m, double grid_yaw_rad) {
  const Pose map_from_turned{.yaw_rad = grid_yaw_rad};
  FloorPlan turned = WallsOf(world);
  MovePolygon(Inverse(map_from_turned), turned.boundary);
  for (Polygon& block : turned.blocks) MovePolygon(Inverse(map_from_turned), block);
  OccupancyGrid grid = Rasterize(turned, resolution_m);
  grid.layout.map_from_grid = map_from_turned * grid.layout.map_from_grid;
  return {.grid = std::move(grid), .landmarks = world.landmarks, .zones = world.zones};
}

World WithRacksChanged(World world, double share, uint64_t seed) {
  Random random(seed);
  std::vector<Polygon>& racks = world.racks;
  const size_t changed = std::lround(std::clamp(share, 0.0, 1.0) * racks.size());
  for (size_t i = 0; i < changed; ++i) {
    std::swap(racks[i], racks[i + random.Bits() % (racks.size() - i)]);
    const double angle_rad = random.Uniform(0, 2 * std::numbers::pi);
    const double shift_m = random.Uniform(0.3, 1) * kRackShiftM;
    MovePolygon({shift_m * std::cos(angle_rad), shift_m * std::sin(angle_rad), 0}, racks[i]);
  }
  racks.erase(racks.begin(), racks.begin() + (changed + 1) / 2);
  return world;
}

double TourLengthM(const World& world) {
  double length_m = 0;
  Point from = world.tour.back();
  for (const Point& to : world.tour) length_m += Distance(std::exchange(from, to), to);
  return length_m;
}

Pose PoseOnTour(const World& world, double distance_m) {
  const std::vector<Point>& tour = world.tour;
  const double lap_m = TourLengthM(world);
  distance_m -= lap_m * std::floor(distance_m / lap_m);
  for (size_t i = 0;; ++i) {
    const Point& from = tour[i % tour.size()];
    const Point& to = tour[(i + 1) % tour.size()];
    if (distance_m < Distance(from, to)) return Facing(from, to) * Pose{.x_m = distance_m};
    distance_m -= Distance(from, to);
  }
}

Pose RandomFreePose(const World& world, Random& random) {
  const IndexedFloorPlan walls(WallsOf(world));
  while (true) {
    const Pose pose{random.Uniform(world.bounds.min.x_m, world.bounds.max.x_m),
                    random.Uniform(world.bounds.min.y_m, world.bounds.max.y_m),
                    random.Uniform(-std::numbers::pi, std::numbers::pi)};
    if (!world.building || (HasRoom(walls, pose) && NearestTourEntry(world.tour, walls, pose))) {
      return pose;
    }
  }
}

std::optional<TourEntry> NearestTourEntry(const std::vector<Point>& tour,
                                          const IndexedFloorPlan& walls, const Pose& pose) {
  constexpr double kCostOfTurningMPerRad = 0.01;
  // A line of sight that grazes a corner is no way to drive.
  const auto is_clear = [&](const Point& to) {
    const Pose way = Facing(pose.position(), to);
    const double length_m = Distance(pose.position(), to);
    return std::ranges::all_of(std::array{-0.15, 0.0, 0.15}, [&](double left_m) {
      return walls.CastRay(way * Pose{.y_m = left_m}, length_m) >= length_m;
    });
  };
  std::optional<TourEntry> nearest;
  double least_cost_m = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < tour.size(); ++i) {
    const size_t next = (i + 1) % tour.size();
    const Pose leg = Facing(tour[i], tour[next]);
    const Point entry =
        leg * Point{std::clamp(Between(leg, pose).x_m, 0.0, Distance(tour[i], tour[next])), 0};
    const double cost_m =
        Distance(pose.position(), entry) + kCostOfTurningMPerRad * AngleBetween(pose, leg);
    if (cost_m < least_cost_m && is_clear(entry)) {
      least_cost_m = cost_m;
      nearest = TourEntry{entry, next};
    }
  }
  return nearest;
}

}  // namespace fleetloc::sim
