#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fleetloc {

// The Bayes filter on a row of cells (Probabilistic Robotics, section 4.1). It is exact up to the
// cells' size, which makes it the answer that a particle filter must converge to.
class HistogramFilter {
 public:
  // What becomes of a move past the last cell: it enters the first, or stops at a wall.
  enum class Ends : uint8_t { kJoined, kWalled };

  // `prior` needs a positive sum, and is scaled to a sum of 1.
  HistogramFilter(std::vector<double> prior, Ends ends);

  // The robot moves by `first_shift + i` cells with probability `shifts[i]`.
  void Predict(std::span<const double> shifts, int first_shift = 0);

  // Takes a reading's likelihood in each cell and returns its evidence. A reading with none, which
  // no cell can explain, leaves the belief as it is.
  double Correct(std::span<const double> likelihoods);

  const std::vector<double>& belief() const { return belief_; }

 private:
  std::vector<double> belief_;
  Ends ends_;
};

}  // namespace fleetloc
