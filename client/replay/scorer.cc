#include "client/replay/scorer.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

namespace fleetloc::replay {
namespace {

bool InEllipse(const GaussianPose& estimate, const Pose& reference) {
  constexpr double kChiSquared95 = 5.991;
  const Covariance& spread = estimate.covariance;
  const double dx_m = reference.x_m - estimate.mean.x_m;
  const double dy_m = reference.y_m - estimate.mean.y_m;
  return spread.yy * dx_m * dx_m - 2 * spread.xy * dx_m * dy_m + spread.xx * dy_m * dy_m <
         kChiSquared95 * (spread.xx * spread.yy - spread.xy * spread.xy);
}

}  // namespace

Scorer::Scorer(std::vector<formats::StampedPose> reference)
    : reference_(std::move(reference)), nearest_(reference_.size()) {}

void Scorer::Add(double stamp_s, const std::optional<GaussianPose>& estimate, bool tracking) {
  constexpr double kMaxGapS = 0.01;
  const size_t row = rows_++;
  if (reference_.empty()) return;
  auto match = std::ranges::lower_bound(reference_, stamp_s, {}, &formats::StampedPose::stamp_s);
  if (match == reference_.end() ||
      (match != reference_.begin() && stamp_s - match[-1].stamp_s < match->stamp_s - stamp_s)) {
    --match;
  }
  const double gap_s = std::abs(match->stamp_s - stamp_s);
  std::optional<Pair>& nearest = nearest_[match - reference_.begin()];
  if (gap_s <= kMaxGapS && (!nearest || gap_s < nearest->gap_s)) {
    nearest = Pair{row, gap_s, match->pose, estimate, tracking};
  }
}

std::vector<Scorer::Pair> Scorer::pairs() const {
  std::vector<Pair> pairs;
  for (const std::optional<Pair>& pair : nearest_) {
    if (pair) pairs.push_back(*pair);
  }
  return pairs;
}

Score Scorer::score() const {
  Score score;
  std::vector<double> errors_m;
  std::vector<double> errors_rad;
  double squares = 0;
  for (const Pair& pair : pairs()) {
    ++score.compared;
    const bool lost =
        !pair.estimate || Distance(pair.estimate->mean, pair.reference) > kLostBeyondM;
    score.lost += lost;
    score.wrong_while_tracking += lost && pair.tracking;
    if (!pair.estimate) continue;
    ++score.posed;
    score.covered += InEllipse(*pair.estimate, pair.reference);
    errors_m.push_back(Distance(pair.estimate->mean, pair.reference));
    errors_rad.push_back(AngleBetween(pair.estimate->mean, pair.reference));
    squares += errors_m.back() * errors_m.back();
  }
  score.median_m = Quantile(errors_m, 0.5);
  score.rms_m = std::sqrt(squares / errors_m.size());
  score.p95_m = Quantile(errors_m, 0.95);
  score.max_m = Quantile(errors_m, 1);
  score.median_rad = Quantile(errors_rad, 0.5);
  return score;
}

double Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const double rank = fraction * (values.size() - 1);
  const auto low = values.begin() + static_cast<ptrdiff_t>(rank);
  std::ranges::nth_element(values, low);
  if (std::next(low) == values.end()) return *low;
  return std::lerp(*low, *std::min_element(std::next(low), values.end()), rank - std::floor(rank));
}

}  // namespace fleetloc::replay
