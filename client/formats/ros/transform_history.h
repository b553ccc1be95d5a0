#pragma once

#include <deque>
#include <optional>

#include "client/formats/ros/transform.h"

namespace fleetloc::formats {

// When something happened, by two clocks.
struct Moment {
  // The sender's, which is exact but may step, or disagree with another sender's by months.
  double stamp_s = 0;
  // The recorder's or the bridge's, which all messages share but which includes their delay.
  double arrival_s = 0;
};

// Whether no robot could make this step, as when its odometry restarts.
bool IsLeap(const Transform& from, const Transform& to, double duration_s);

// The last seconds of one moving transform. Unlike tf's cache it is in order of arrival, so that a
// clock that steps back cannot shuffle the time before the step with the time after it.
class TransformHistory {
 public:
  void Add(const Moment& moment, const Transform& transform);

  bool empty() const { return samples_.empty(); }
  // These two need a sample.
  const Moment& newest_moment() const { return samples_.back().moment; }
  const Transform& newest() const { return samples_.back().transform; }

  // Between the samples around the stamp. If the stamp came up more than once, the arrival decides.
  std::optional<Transform> Around(const Moment& moment) const;
  // That, or else the sample nearest to the stamp, if it is a fraction of a second away.
  std::optional<Transform> Near(const Moment& moment) const;
  // As Near, but by the arrival alone, for a sender with another clock.
  std::optional<Transform> NearArrival(const Moment& moment) const;

 private:
  struct Sample {
    Moment moment;
    Transform transform;
  };
  using Clock = double Moment::*;

  static std::optional<Transform> Between(const Sample& first, const Sample& second, double time_s,
                                          Clock clock);
  std::optional<Transform> Interpolated(const Moment& moment, Clock clock) const;
  std::optional<Transform> Nearest(const Moment& moment, Clock clock) const;

  std::deque<Sample> samples_;
};

}  // namespace fleetloc::formats
