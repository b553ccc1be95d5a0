#pragma once

#include "client/sim/world.h"

// The simulator's floors. Their walls lie at odd coordinates, so that no grid lines up with them.
namespace fleetloc::sim {

inline constexpr char kDoorKind[] = "door";

// A line along x with three zones of kDoorKind, 1 m wide, around 2, 6 and 10 m. The tour starts at
// the first.
World DoorCorridor();

// 60 m by 4 m, with landmarks that look alike at 10, 30 and 50 m on the right. The tour starts
// beside the first.
World Hallway();

// An open 20 m square with five numbered beacons.
World BeaconField();

// A 12 m by 8 m corridor around a block, centred on the origin. Half a turn maps it onto itself,
// but for one recess. The tour starts with 5 m from which neither the recess nor its mirror image
// is in sight of eight beams.
World RingCorridor();

// The pose in RingCorridor that only the recess tells from `pose`.
Pose RingTwinOf(const Pose& pose);

// 24 m by 14 m: a corridor, seven rooms, furniture and a pillar. No two places look alike. The tour
// starts at the corridor's west end and visits four rooms.
World Office();

// 41 m by 18 m: four identical aisles of 30 m along x, between rows of racks, with other fixtures
// facing each aisle's ends. The tour starts west of aisle 0 and winds through all four.
World Warehouse();

inline constexpr int kWarehouseAisles = 4;

// Halfway down an aisle and facing east, where a lidar of 10 m sees neither end.
Pose WarehouseMidAisle(int aisle);

}  // namespace fleetloc::sim
