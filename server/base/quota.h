#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace fleetloc::server {

// A limit on something countable, which is held in leases. Thread-safe.
class Quota {
 public:
  // `refusal` is the message for a request beyond the limit.
  Quota(int64_t limit, std::string refusal) : limit_(limit), refusal_(std::move(refusal)) {}

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }

 private:
  friend class Lease;

  const int64_t limit_;
  const std::string refusal_;
  std::atomic<int64_t> used_ = 0;
};

// A share of a quota, at first none. Its end gives the share back.
class Lease {
 public:
  explicit Lease(Quota& quota) : quota_(quota) {}
  Lease(Lease&& other) noexcept : quota_(other.quota_), size_(std::exchange(other.size_, 0)) {}
  ~Lease() { Settle(0); }

  // Grows to at least `size`, or returns ResourceExhausted.
  absl::Status Reserve(int64_t size);

  // Records what is really held, even beyond the limit.
  void Settle(int64_t size) { quota_.used_ += size - std::exchange(size_, size); }

 private:
  Quota& quota_;
  int64_t size_ = 0;
};

}  // namespace fleetloc::server
