#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace fleetloc::server {

// A limit on something countable, which is held in leases. Thread-safe.
class Quota {
 public:
  // `refusal` is the message for a request beyond the limit.
  explicit Quota(int64_t limit, std::string refusal = "")
      : limit_(limit), refusal_(std::move(refusal)) {}

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }
  // All that was ever given back.
  int64_t returned() const { return returned_; }

 private:
  friend class Lease;

  const int64_t limit_;
  const std::string refusal_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> returned_ = 0;
};

// Whoever asks for more than is usual leaves the last eighth of a quota to those who do not.
enum class Need { kUsual, kExtra };

// A share of a quota, at first none. Its end gives the share back.
class Lease {
 public:
  static absl::StatusOr<Lease> Take(Quota& quota, int64_t size, Need need = Need::kUsual);

  // Of nothing. It cannot grow.
  Lease() = default;
  explicit Lease(Quota& quota, Need need = Need::kUsual) : quota_(&quota), need_(need) {}
  Lease(Lease&& other) noexcept { *this = std::move(other); }
  Lease& operator=(Lease&& other) noexcept;
  ~Lease() { Settle(0); }

  // Grows to at least `size`, or returns ResourceExhausted.
  absl::Status Reserve(int64_t size);

  // Records what is really held, even beyond the limit.
  void Settle(int64_t size);

 private:
  Quota* quota_ = nullptr;
  Need need_ = Need::kUsual;
  int64_t size_ = 0;
};

}  // namespace fleetloc::server
