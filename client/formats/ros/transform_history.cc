#include "client/formats/ros/transform_history.h"

#include <algorithm>
#include <cmath>

namespace fleetloc::formats {
namespace {

// As long as tf keeps transforms by default.
constexpr double kHistorySeconds = 10;
constexpr size_t kMaxSamples = 4000;
// A longer gap is an outage or a step of the clock, and says nothing of the time within it.
constexpr double kMaxGapSeconds = 2;
constexpr double kMaxNearSeconds = 0.5;
constexpr double kStepMarginSeconds = 0.1;

}  // namespace

bool IsLeap(const Transform& from, const Transform& to, double duration_s) {
  constexpr double kFastestSpeed = 10;
  return Distance(from, to) > 0.3 + kFastestSpeed * duration_s ||
         AngleBetween(from, to) > 0.3 + kFastestSpeed * duration_s;
}

void TransformHistory::Add(const Moment& moment, const Transform& transform) {
  samples_.push_back({moment, transform});
  while (samples_.size() > kMaxSamples ||
         moment.arrival_s - samples_.front().moment.arrival_s > kHistorySeconds) {
    samples_.pop_front();
  }
}

std::optional<Transform> TransformHistory::Between(const Sample& first, const Sample& second,
                                                   double time_s, Clock clock) {
  const double since_s = time_s - first.moment.*clock;
  const double until_s = second.moment.*clock - time_s;
  const double gap_s = since_s + until_s;
  // The clock stepped back between the two, so a time in between is just after the first or just
  // before the second.
  if (gap_s < -2 * kStepMarginSeconds) {
    if (since_s >= 0 && since_s <= kStepMarginSeconds) return first.transform;
    if (until_s >= 0 && until_s <= kStepMarginSeconds) return second.transform;
  }
  if (since_s < 0 || until_s < 0 || gap_s > kMaxGapSeconds) return std::nullopt;
  // The robot was never at the poses within a leap.
  if (gap_s == 0 || IsLeap(first.transform, second.transform, gap_s)) {
    return (since_s < until_s ? first : second).transform;
  }
  return Interpolate(first.transform, second.transform, since_s / gap_s);
}

std::optional<Transform> TransformHistory::Interpolated(const Moment& moment, Clock clock) const {
  std::optional<Transform> best;
  double best_delay_s = INFINITY;
  // From the newest back, until the arrivals only get further away.
  for (size_t i = samples_.size(); i > 1; --i) {
    const double delay_s = samples_[i - 1].moment.arrival_s - moment.arrival_s;
    if (-delay_s >= best_delay_s) break;
    if (std::abs(delay_s) >= best_delay_s) continue;
    if (const auto between = Between(samples_[i - 2], samples_[i - 1], moment.*clock, clock)) {
      best = between;
      best_delay_s = std::abs(delay_s);
    }
  }
  return best;
}

std::optional<Transform> TransformHistory::Nearest(const Moment& moment, Clock clock) const {
  const auto distance_s = [&](const Sample& sample) {
    return std::abs(sample.moment.*clock - moment.*clock);
  };
  const auto nearest = std::ranges::min_element(samples_, {}, distance_s);
  if (nearest == samples_.end() || distance_s(*nearest) > kMaxNearSeconds) return std::nullopt;
  return nearest->transform;
}

std::optional<Transform> TransformHistory::Around(const Moment& moment) const {
  return Interpolated(moment, &Moment::stamp_s);
}

std::optional<Transform> TransformHistory::Near(const Moment& moment) const {
  const std::optional<Transform> between = Around(moment);
  return between ? between : Nearest(moment, &Moment::stamp_s);
}

std::optional<Transform> TransformHistory::NearArrival(const Moment& moment) const {
  const std::optional<Transform> between = Interpolated(moment, &Moment::arrival_s);
  return between ? between : Nearest(moment, &Moment::arrival_s);
}

}  // namespace fleetloc::formats
