#pragma once

namespace fleetloc::server {

// Below kNormal, a thread gives way to any that wakes. The numbers are its niceness.
enum class Priority {
  kNormal = 0,
  // Gets six times the time of a thread in the background.
  kLow = 2,
  // Keeps a tenth of a contended core: a robot whose computer is busy must still be found.
  kBackground = 10,
};

// For good.
void LowerThisThread(Priority priority);

}  // namespace fleetloc::server
