#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "client/formats/log/tum.h"
#include "core/geometry/pose.h"

namespace fleetloc::replay {

// A pose further than this from the reference counts as lost.
inline constexpr double kLostBeyondM = 0.5;

struct Score {
  // Reference poses that were paired with a row.
  size_t compared = 0;
  // Those that were lost, or whose row had no pose.
  size_t lost = 0;
  // Those that were lost although their row said tracking.
  size_t wrong_while_tracking = 0;
  // Those whose row had a pose, and those of them that lay in its 95 % ellipse.
  size_t posed = 0;
  size_t covered = 0;
  // Over the rows that had a pose; NaN if none had.
  double median_m = 0;
  double rms_m = 0;
  double p95_m = 0;
  double max_m = 0;
  double median_rad = 0;
};

// Holds a replay against a reference trajectory in the map frame. As in the evo tools, each
// reference pose is paired with the row nearest in time, if that is within 10 ms. Rows may come in
// any order of stamps.
class Scorer {
 public:
  struct Pair {
    // Counted from 0 in the order of Add.
    size_t row = 0;
    double gap_s = 0;
    Pose reference;
    std::optional<GaussianPose> estimate;
    bool tracking = false;
  };

  // `reference` is sorted by stamp.
  explicit Scorer(std::vector<formats::StampedPose> reference);

  void Add(double stamp_s, const std::optional<GaussianPose>& estimate, bool tracking);

  std::vector<Pair> pairs() const;
  Score score() const;

 private:
  std::vector<formats::StampedPose> reference_;
  // One for each reference pose.
  std::vector<std::optional<Pair>> nearest_;
  size_t rows_ = 0;
};

// The value that `fraction` of `values` lie below, interpolated linearly; NaN if there are none.
double Quantile(std::vector<double> values, double fraction);

}  // namespace fleetloc::replay
