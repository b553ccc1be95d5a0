#include "server/base/quota.h"

#include "core/base/status_macros.h"

namespace fleetloc::server {

absl::StatusOr<Lease> Lease::Take(Quota& quota, int64_t size, Need need) {
  Lease lease(quota, need);
  FLEETLOC_RETURN_IF_ERROR(lease.Reserve(size));
  return lease;
}

Lease& Lease::operator=(Lease&& other) noexcept {
  Settle(0);
  quota_ = other.quota_;
  need_ = other.need_;
  size_ = std::exchange(other.size_, 0);
  return *this;
}

absl::Status Lease::Reserve(int64_t size) {
  const int64_t growth = size - size_;
  if (growth <= 0) return absl::OkStatus();
  const int64_t limit = quota_->limit_ - (need_ == Need::kExtra ? quota_->limit_ / 8 : 0);
  int64_t used = quota_->used_;
  do {
    if (growth > limit - used) return absl::ResourceExhaustedError(quota_->refusal_);
  } while (!quota_->used_.compare_exchange_weak(used, used + growth));
  size_ = size;
  return absl::OkStatus();
}

void Lease::Settle(int64_t size) {
  const int64_t growth = size - std::exchange(size_, size);
  if (growth == 0) return;
  quota_->used_ += growth;
  if (growth < 0) quota_->returned_ -= growth;
}

}  // namespace fleetloc::server
