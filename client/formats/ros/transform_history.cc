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

// A restart of the odometry, say. The robot was never at the poses in between.
bool IsLeap(const Transform& from, const Transform& to, double duration_s) {
  constexpr double kFastestSpeed = 10;
  return Distance(from, to) > 0.3 + kFastestSpeed * duration_s ||
         AngleBetween(from, to) > 0.3 + kFastestSpeed * duration_s;
}

}  // namespace

void TransformHistory::Add(const Moment& moment, const Transform& transform) {
  samples_.push_back({moment, transform});
  while (samples_.size() > kMaxSamples ||
         moment.arrival_s - samples_.front().moment.arrival_s > kHistorySeconds) {
    samples_.pop_front();
  }
}

std::optional<Transform> TransformHistory::Interpolated(const Moment& moment, Clock clock) const {
  const double time_s = moment.*clock;
  const Sample* before = nullptr;
  const Sample* after = nullptr;
  double best_delay_s = INFINITY;
  // From the newest back, until the arrivals only get further away.
  for (size_t i = samples_.size(); i > 1; --i) {
    const Sample& first = samples_[i - 2];
    const Sample& second = samples_[i - 1];
    const double delay_s = std::abs(second.moment.arrival_s - moment.arrival_s);
    if (delay_s >= best_delay_s && second.moment.arrival_s <= moment.arrival_s) break;
    if (first.moment.*clock <= time_s && time_s <= second.moment.*clock &&
        second.moment.*clock - first.moment.*clock <= kMaxGapSeconds && delay_s < best_delay_s) {
      before = &first;
      after = &second;
      best_delay_s = delay_s;
    }
  }
  if (before == nullptr) return std::nullopt;
  const double gap_s = after->moment.*clock - before->moment.*clock;
  const double fraction = gap_s > 0 ? (time_s - before->moment.*clock) / gap_s : 1;
  if (IsLeap(before->transform, after->transform, gap_s)) {
    return (fraction < 0.5 ? before : after)->transform;
  }
  return Interpolate(before->transform, after->transform, fraction);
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
