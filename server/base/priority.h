#pragma once

namespace fleetloc::server {

enum class Priority { kNormal, kBackground };

// For good. The thread then gives way to any that wakes, but keeps a tenth of a contended core: a
// robot whose computer is busy must still be found.
void PutThisThreadInBackground();

}  // namespace fleetloc::server
