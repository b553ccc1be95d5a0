#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/odometry/calibration.h"
#include "core/odometry/odometer.h"
#include "core/sensor/glints.h"
#include "core/sensor/observation.h"
#include "core/sensor/view.h"

namespace fleetloc {

// The scans of one update that are fit to use, in parallel arrays.
struct Sweeps {
  std::vector<Scan> scans;
  std::vector<View::Part> parts;
  // The index of each one's lidar.
  std::vector<size_t> lidars;
  // The mount of a lidar that has gone on repeating one scan.
  std::optional<Pose> frozen;
};

// Tells a robot's lidars apart by their mounts, and keeps what each has sent of late.
struct Lidars {
  struct Lidar {
    uint32_t beam_count = 0;
    uint32_t checksum = 0;
    // The motion since its scan last changed, and the updates since it last sent one.
    double unchanged_extent = 0;
    uint32_t idle_updates = 0;
    // Whether the recent surfaces have a view of it.
    bool remembered = false;
    Brightness brightness;
    // The leg that it is measuring.
    std::optional<Leg> leg;
    double leg_s = 0;
  };

  // How the wheels have moved since some time ago.
  struct Stretch {
    double duration_s = 0;
    Pose moved;
  };

  // Leaves out frozen scans, and says when the others were taken. Enters a new lidar into
  // `calibration`. Overwrites `sweeps`.
  void Screen(std::span<const Scan> scans, const Movement& wheels, Calibration& calibration,
              Sweeps& sweeps);

  // Whether any has enough beams for that, unlike a ring of rangefinders.
  bool ShowSurfaces() const;

  // The wheels' mean velocity over a lidar's delay.
  Twist VelocityOver(double delay_s) const;

  // In the order of the calibration's.
  std::vector<Lidar> all;
  // The longest first.
  std::vector<Stretch> history;
};

}  // namespace fleetloc
