#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/replay/misfits.h"
#include "client/replay/replayer.h"
#include "client/report/forward_clock.h"

namespace fleetloc::replay {

// What a replay's rows add up to, in constant memory. Times count from the first row, as in the
// report.
class RunSummary {
 public:
  struct FindingTally {
    size_t rows = 0;
    double first_s = 0;
    // Whether it was there at a moment when the robot got lost.
    bool came_with_loss = false;
    // The latest for each of the first few lidars that it named.
    std::vector<v1::Finding> lidars;
  };

  // A stretch without `tracking` that follows one with it.
  struct Lapse {
    double from_s = 0;
    double duration_s = 0;
    // The last that was tracked.
    Pose map_from_base;
    std::string map;
  };

  void Add(const Row& row);

  double duration_s() const { return time_s_; }
  size_t rows() const { return rows_; }
  size_t rows_in(v1::State state) const { return rows_in_state_[state]; }
  // Those with a pose, by the map that it is on.
  const std::map<std::string, size_t>& rows_by_map() const { return rows_by_map_; }
  size_t refused_rows() const { return refused_rows_; }
  size_t rows_with(v1::Finding::Kind kind) const;
  const std::map<v1::Finding::Kind, FindingTally>& findings() const { return findings_; }

  // When the state was first `tracking`, and the number of rows from then on.
  std::optional<double> found_s() const { return found_s_; }
  size_t rows_since_found() const { return rows_since_found_; }
  const std::optional<Lapse>& longest_lapse() const { return longest_lapse_; }

  // Over the rows that were held against the map.
  std::optional<double> mean_map_fit() const;
  const Misfits& misfits() const { return misfits_; }

 private:
  void AddState(const v1::Estimate& estimate);
  void AddFindings(const v1::Estimate& estimate);
  void AddFit(const v1::Estimate& estimate, double step_s);

  report::ForwardClock clock_;
  double time_s_ = 0;
  size_t rows_ = 0;
  size_t refused_rows_ = 0;
  std::array<size_t, v1::State_ARRAYSIZE> rows_in_state_ = {};
  std::map<std::string, size_t> rows_by_map_;
  v1::State last_state_ = v1::STATE_UNSPECIFIED;
  std::map<v1::Finding::Kind, FindingTally> findings_;

  std::optional<double> found_s_;
  size_t rows_since_found_ = 0;
  Lapse lapse_;
  std::optional<Lapse> longest_lapse_;

  // The jump count of the last pose with a promise, unless the robot has been lost since.
  std::optional<uint32_t> credible_jump_count_;
  size_t fitted_rows_ = 0;
  double map_fit_sum_ = 0;
  Misfits misfits_;
};

}  // namespace fleetloc::replay
