#pragma once

#include <cstdint>

namespace fleetloc {

struct Posterior;

// State in belief.proto says what each one promises.
enum class State : uint8_t { kSearching, kAmbiguous, kTracking, kOdometryOnly, kLost };

// What the state rests on besides the posterior.
struct Footing {
  // Of the reported position, along its least certain direction.
  double sigma_m = 0;
  double bound_m = 0;
  // Whether any measurement has come since the belief was set, and whether one has of late.
  bool checked = true;
  bool sighted = true;
  // Whether the place was sure a moment ago.
  bool was_sure = false;
  // The wheels have failed, so there is no odometry to go on.
  bool wheels_failed = false;
  // The pose would be that of a lidar on another mount than it has.
  bool mount_contradicted = false;
};

State Judge(const Posterior& posterior, const Footing& footing);

}  // namespace fleetloc
