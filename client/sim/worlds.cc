#include "client/sim/worlds.h"

#include <cmath>
#include <initializer_list>
#include <numbers>
#include <utility>

namespace fleetloc::sim {
namespace {

constexpr double kOfficeWallM = 0.17;
constexpr double kOfficeDoorM = 1.13;

constexpr int kBaysInRow = 8;
constexpr double kFirstBayXM = 5.412;
constexpr double kBayPitchM = 3.817;
constexpr double kBayLengthM = 3.243;
constexpr double kFirstRowYM = 0.131;
constexpr double kRowPitchM = 4.237;
constexpr double kRowDepthM = 1.312;

World Building(Polygon boundary, std::vector<Polygon> blocks, std::vector<Point> tour) {
  const Region bounds = BoundingBox(boundary);
  return {.building = FloorPlan{std::move(boundary), std::move(blocks)},
          .bounds = bounds,
          .tour = std::move(tour)};
}

Polygon TurnedBox(const Pose& centre, double length_m, double width_m) {
  Polygon box = Rectangle({-length_m / 2, -width_m / 2}, {length_m / 2, width_m / 2});
  for (Point& corner : box) corner = centre * corner;
  return box;
}

Polygon Pillar(const Point& centre, double radius_m) {
  constexpr int kSides = 12;
  Polygon pillar;
  for (int i = 0; i < kSides; ++i) {
    pillar.push_back(Pose{centre.x_m, centre.y_m, 2 * std::numbers::pi * i / kSides} *
                     Point{radius_m, 0});
  }
  return pillar;
}

// A wall across the office at `y_m`, with doors centred at `doors_x_m`.
void AddCorridorWall(double y_m, std::initializer_list<double> doors_x_m,
                     std::vector<Polygon>& blocks) {
  double from_m = 0;
  for (const double door_m : doors_x_m) {
    blocks.push_back(Rectangle({from_m, y_m}, {door_m - kOfficeDoorM / 2, y_m + kOfficeWallM}));
    from_m = door_m + kOfficeDoorM / 2;
  }
  blocks.push_back(Rectangle({from_m, y_m}, {24.1, y_m + kOfficeWallM}));
}

double AisleYM(int aisle) {
  return kFirstRowYM + aisle * kRowPitchM + (kRowDepthM + kRowPitchM) / 2;
}

}  // namespace

World DoorCorridor() {
  World world{.bounds = {{0, -1}, {18, 1}}, .tour = {{2, 0}, {17, 0}, {1, 0}}};
  for (const double x_m : {2, 6, 10}) {
    world.zones.push_back({kDoorKind, Rectangle({x_m - 0.5, -1}, {x_m + 0.5, 1})});
  }
  return world;
}

World Hallway() {
  World world{.bounds = {{0, 0}, {60, 4}}, .tour = {{10, 2}, {57, 2}, {3, 2}}};
  for (const double x_m : {10, 30, 50}) world.landmarks.push_back({.position = {x_m, 0}});
  return world;
}

World BeaconField() {
  return {.landmarks = {{1, {2, 3}}, {2, {17, 2}}, {3, {18, 16}}, {4, {4, 18}}, {5, {11, 9}}},
          .bounds = {{0, 0}, {20, 20}},
          .tour = {{5, 5}, {15, 4}, {16, 14}, {9, 16}, {4, 12}}};
}

World RingCorridor() {
  constexpr double kX = 6.013;
  constexpr double kY = 4.018;
  constexpr double kRecessY = kY + 1.1;
  const Polygon boundary = {{-kX, -kY},       {kX, -kY},         {kX, kY},    {0.74, kY},
                            {0.74, kRecessY}, {-0.74, kRecessY}, {-0.74, kY}, {-kX, kY}};
  return Building(boundary, {Rectangle({3 - kX, 2 - kY}, {kX - 3, kY - 2})},
                  {{-4.5, 2.5}, {-4.5, -3}, {4.5, -3}, {4.5, 3}, {-4, 3}});
}

Pose RingTwinOf(const Pose& pose) { return Pose{.yaw_rad = std::numbers::pi} * pose; }

World Office() {
  constexpr double kSouthWallY = 5.742;
  constexpr double kNorthWallY = 8.116;
  std::vector<Polygon> blocks = {Pillar({13.62, 11.31}, 0.31)};
  AddCorridorWall(kSouthWallY, {2.43, 8.91, 14.18, 21.37}, blocks);
  AddCorridorWall(kNorthWallY, {5.26, 10.44, 15.83, 19.12}, blocks);
  for (const double x_m : {5.083, 11.637, 17.409}) {
    blocks.push_back(Rectangle({x_m, 0}, {x_m + kOfficeWallM, kSouthWallY + 0.1}));
  }
  for (const double x_m : {7.356, 17.764}) {
    blocks.push_back(Rectangle({x_m, kNorthWallY + 0.1}, {x_m + kOfficeWallM, 14.1}));
  }
  const std::vector<Point> tour = {
      {1.2, 7},    {8.91, 7},    {8.91, 3.2}, {8.91, 7},  {10.44, 7},   {10.44, 10.1},
      {12, 12.6},  {15.2, 12.6}, {15.83, 10}, {15.83, 7}, {21.37, 7},   {21.37, 3.6},
      {19.6, 2.6}, {21.37, 3.6}, {21.37, 7},  {5.26, 7},  {5.26, 10.4}, {5.26, 7}};
  World world = Building(Rectangle({0.037, 0.021}, {23.968, 13.984}), std::move(blocks), tour);
  world.racks = {
      TurnedBox({1.21, 1.43, 0}, 1.62, 0.81),     TurnedBox({4.41, 3.37, 0}, 0.63, 1.84),
      TurnedBox({6.72, 1.88, 0.42}, 1.83, 0.92),  TurnedBox({10.93, 0.94, 0}, 0.84, 1.21),
      TurnedBox({14.83, 2.46, 0}, 2.63, 1.14),    TurnedBox({12.22, 4.91, 0}, 0.52, 0.93),
      TurnedBox({22.71, 1.27, -0.7}, 1.54, 0.77), TurnedBox({18.07, 4.32, 0}, 0.61, 1.43),
      TurnedBox({2.33, 11.62, 0.2}, 2.21, 1.08),  TurnedBox({6.43, 13.41, 0}, 1.27, 0.66),
      TurnedBox({8.24, 11.93, 0}, 0.72, 2.36),    TurnedBox({13.11, 8.82, 0}, 1.91, 0.58),
      TurnedBox({21.52, 11.14, 1.1}, 2.04, 0.96), TurnedBox({18.71, 13.28, 0}, 0.93, 0.87)};
  return world;
}

World Warehouse() {
  constexpr double kWestLaneX = 3.7;
  constexpr double kEastLaneX = 37.1;
  std::vector<Point> tour;
  for (int aisle = 0; aisle < kWarehouseAisles; ++aisle) {
    const bool eastward = aisle % 2 == 0;
    tour.push_back({eastward ? kWestLaneX : kEastLaneX, AisleYM(aisle)});
    tour.push_back({eastward ? kEastLaneX : kWestLaneX, AisleYM(aisle)});
  }
  World world =
      Building(Rectangle({0.023, 0.068}, {41.161, 18.457}),
               {TurnedBox({1.07, 2.41, 0}, 1.73, 2.62), Pillar({1.92, 7.63}, 0.43),
                TurnedBox({0.71, 10.37, 0}, 0.94, 0.83), TurnedBox({1.43, 12.46, 0.5}, 1.52, 0.71),
                TurnedBox({1.38, 16.52, -0.6}, 2.31, 0.92), Pillar({39.13, 2.04}, 0.32),
                Pillar({39.82, 3.77}, 0.32), TurnedBox({39.64, 7.08, 0.8}, 1.44, 1.44),
                TurnedBox({40.52, 11.93, 0}, 0.87, 3.14), TurnedBox({39.71, 17.13, 0}, 2.47, 2.21)},
               std::move(tour));
  for (int row = 0; row <= kWarehouseAisles; ++row) {
    const double y_m = kFirstRowYM + row * kRowPitchM;
    for (int bay = 0; bay < kBaysInRow; ++bay) {
      const double x_m = kFirstBayXM + bay * kBayPitchM;
      world.racks.push_back(Rectangle({x_m, y_m}, {x_m + kBayLengthM, y_m + kRowDepthM}));
      if (bay == 0) continue;
      // An upright closes the gap between two bays, or the view through it would give the aisle
      // away.
      world.building->blocks.push_back(
          Rectangle({x_m - kBayPitchM + kBayLengthM - 0.01, y_m + 0.45},
                    {x_m + 0.01, y_m + kRowDepthM - 0.45}));
    }
  }
  return world;
}

Pose WarehouseMidAisle(int aisle) { return {20.9, AisleYM(aisle), 0}; }

}  // namespace fleetloc::sim
