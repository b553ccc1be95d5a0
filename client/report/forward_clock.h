#pragma once

#include <algorithm>
#include <optional>

namespace fleetloc::report {

// The time since the first stamp. It waits while stamps that stepped back catch up.
class ForwardClock {
 public:
  double TimeOf(double stamp_s) {
    const double step_s = stamp_s - latest_s_.value_or(stamp_s);
    if (step_s >= 0 || step_s < -kMaxStepS) latest_s_ = stamp_s;
    return time_s_ += std::clamp(step_s, 0.0, kMaxStepS);
  }

 private:
  // A longer step of the stamps is a pause or a clock being set, and would squeeze the rest aside.
  static constexpr double kMaxStepS = 60;

  std::optional<double> latest_s_;
  double time_s_ = 0;
};

}  // namespace fleetloc::report
