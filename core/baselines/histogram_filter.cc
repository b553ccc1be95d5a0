#include "core/baselines/histogram_filter.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fleetloc {

HistogramFilter::HistogramFilter(std::vector<double> prior, Ends ends)
    : belief_(std::move(prior)), ends_(ends) {
  const double sum = std::reduce(belief_.begin(), belief_.end());
  for (double& probability : belief_) probability /= sum;
}

void HistogramFilter::Predict(std::span<const double> shifts, int first_shift) {
  const int count = static_cast<int>(belief_.size());
  std::vector<double> predicted(count);
  for (int from = 0; from < count; ++from) {
    int to = from + first_shift;
    for (const double probability : shifts) {
      const int cell =
          ends_ == Ends::kJoined ? (to % count + count) % count : std::clamp(to, 0, count - 1);
      predicted[cell] += belief_[from] * probability;
      ++to;
    }
  }
  belief_ = std::move(predicted);
}

double HistogramFilter::Correct(std::span<const double> likelihoods) {
  const double evidence =
      std::inner_product(belief_.begin(), belief_.end(), likelihoods.begin(), 0.0);
  if (evidence == 0) return 0;
  for (size_t i = 0; i < belief_.size(); ++i) belief_[i] *= likelihoods[i] / evidence;
  return evidence;
}

}  // namespace fleetloc
