#include "server/base/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace fleetloc::server {
namespace {

// That of sched_setattr(2), which Debian 12's C library does not wrap.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = 0;
  uint64_t flags = 0;
  int32_t niceness = 0;
  uint32_t real_time_priority = 0;
  uint64_t slice_ns = 0;
  uint64_t deadline_ns = 0;
  uint64_t period_ns = 0;
};

}  // namespace

void LowerThisThread(Priority priority) {
  const int niceness = getpriority(PRIO_PROCESS, 0) + static_cast<int>(priority);
  // On Linux, process 0 means the calling thread alone. From Linux 6.12 on, a thread with a shorter
  // slice takes the core as it wakes, instead of at the next tick.
  const SchedulingAttributes attributes{
      .policy = SCHED_BATCH, .niceness = std::min(niceness, 19), .slice_ns = 20'000'000};
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace fleetloc::server
