#pragma once

#include <cstdint>

#include "core/belief/findings.h"
#include "core/belief/posterior.h"
#include "core/localizer/measurements.h"
#include "core/odometry/scan_odometry.h"

namespace fleetloc {

// What one update has shown, once its posterior has settled.
struct Symptoms {
  const Posterior& posterior;
  const Measurements& measurements;
  const Movement& wheels;
  const Sweeps& sweeps;
  const WheelCheck& wheel_check;
  // Whether the update had scans, usable or not, and whether the robot has ever had a usable one.
  bool scanned = false;
  bool has_lidar = false;
  // The lidars see nothing, and the map has nothing for them to see.
  bool in_open = false;
  double kidnap_probability = 0;
};

// How the sensors have done of late, and how the map has fitted around the leader.
struct Health {
  void Observe(const Symptoms& symptoms);

  // Whether a measurement has checked the pose of late.
  bool sighted() const;
  // See View::Settings.
  double Crowding() const;

  Findings findings;
  // Since the last measurement.
  double blind_m = 0;
  double blind_s = 0;
  uint32_t blind_scans = 0;
  // The shares of the last few metres' views; its count and evidence mean nothing.
  Fit usual_fit{.hit = 0.9F};
  // Of the last few sightings.
  float explained_sightings = 1;
};

}  // namespace fleetloc
