#include "server/base/quota.h"

namespace fleetloc::server {

absl::Status Lease::Reserve(int64_t size) {
  const int64_t growth = size - size_;
  if (growth <= 0) return absl::OkStatus();
  int64_t used = quota_.used_;
  do {
    if (growth > quota_.limit_ - used) return absl::ResourceExhaustedError(quota_.refusal_);
  } while (!quota_.used_.compare_exchange_weak(used, used + growth));
  size_ = size;
  return absl::OkStatus();
}

}  // namespace fleetloc::server
