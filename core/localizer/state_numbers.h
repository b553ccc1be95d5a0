#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <type_traits>

#include "core/localizer/localizer_state.h"
#include "google/protobuf/repeated_field.h"

// The localizer's state as a list of numbers.
namespace fleetloc {

using Numbers = google::protobuf::RepeatedField<double>;

// Raise it with any change to what the Visit functions list.
inline constexpr uint32_t kLayout = 4;
inline constexpr size_t kMaxSavedPlaces = 256;
// Above any stamp or coordinate, and still finite as a float when squared.
inline constexpr double kLargestNumber = 1e15;

// Each Visit lists a type's fields once, for writing and for reading.
template <typename T, typename Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

void Visit(auto& io, std::ranges::range auto& array) {
  for (auto& each : array) io(each);
}
void Visit(auto& io, Is<Point> auto& v) { io(v.x_m, v.y_m); }
void Visit(auto& io, Is<Pose> auto& v) { io(v.x_m, v.y_m, v.yaw_rad); }
void Visit(auto& io, Is<Twist> auto& v) { io(v.forward_m_s, v.left_m_s, v.turn_rad_s); }
void Visit(auto& io, Is<Covariance> auto& v) { io(v.xx, v.xy, v.x_yaw, v.yy, v.y_yaw, v.yaw_yaw); }
void Visit(auto& io, Is<GaussianPose> auto& v) { io(v.mean, v.covariance); }
void Visit(auto& io, Is<Region> auto& v) { io(v.min, v.max, v.yaw_rad, v.yaw_tolerance_rad); }
void Visit(auto& io, Is<Fit> auto& v) {
  io(v.count, v.hit, v.blocked, v.through_wall, v.unmapped, v.evidence);
}
void Visit(auto& io, Is<ParticleFilter::State> auto& v) {
  io(v.particles.origin, v.averages.slow, v.averages.fast, v.updates_since_resampling);
  io(v.report.heaviest.weight, v.report.heaviest.mean, v.report.heaviest.covariance,
     v.report.log_evidence, v.report.effective_sample_size, v.report.injection_rate,
     v.report.distinct_particles, v.report.resampled);
}
// Without its cloud.
void Visit(auto& io, Is<Hypothesis> auto& v) {
  io(v.floor, v.map_from_base, v.log_prior, v.evidence, v.other_lidar_evidence, v.fit);
}
void Visit(auto& io, Is<Learned> auto& v) { io(v.value, v.sigma); }
void Visit(auto& io, Is<Calibration::Lidar> auto& v) { io(v.mount, v.delay_s); }
void Visit(auto& io, Is<Calibration> auto& v) {
  io(v.wheel_scale, v.turn_scale, v.veer_rad_per_m, v.distance_noise, v.turn_noise, v.leg_count,
     v.lidars, v.correlations);
}
void Visit(auto& io, Is<Leg::Axis> auto& v) {
  io(v.by_wheels, v.by_lidar, v.speed_change, v.seen_speed_change, v.variance, v.seen);
}
void Visit(auto& io, Is<Leg> auto& v) { io(v.forward, v.turn); }
void Visit(auto& io, Is<Lidars::Lidar> auto& v) {
  io(v.beam_count, v.checksum, v.unchanged_extent, v.idle_updates, v.remembered, v.leg, v.leg_s);
  io(v.brightness.median, v.brightness.high, v.brightness.top, v.brightness.scan_count);
}
void Visit(auto& io, Is<MountCheck::Lidar> auto& v) {
  io(v.stated, v.present, v.offset, v.usual_offset, v.is_off, v.usual_agreement, v.aligned_count);
}
void Visit(auto& io, Is<MountCheck::Fix> auto& v) { io(v.lidar, v.map_from_base, v.extent); }
void Visit(auto& io, Is<MountCheck> auto& v) {
  io(v.lidars, v.lidars_disagree, v.comparisons, v.last_fix, v.common_x_m, v.common_y_m,
     v.common_yaw_rad, v.correlations);
  io(v.stretch.by_wheels, v.stretch.by_lidars, v.stretch.forward_variance, v.stretch.left_variance);
}
void Visit(auto& io, Is<Lidars::Stretch> auto& v) { io(v.duration_s, v.moved); }
void Visit(auto& io, Is<WheelCheck> auto& v) {
  io(v.overruled, v.stalled, v.seen_standing, v.least_speed_m_s, v.top_speed_m_s, v.slip,
     v.wheel_way, v.settled_way, v.settled_s, v.turned_way, v.way_m, v.agreed_turn_rad);
}
// Without its surfaces.
void Visit(auto& io, Is<ScanOdometry> auto& v) {
  io(v.calibration, v.lidars.all, v.lidars.history, v.wheel_check, v.mount_check,
     v.continuity.unwatched_s, v.continuity.usual_agreement, v.continuity.last_count);
  io(v.local_from_base, v.unremembered, v.remembered_count, v.unchecked, v.forward_bias_m,
     v.turn_bias_rad, v.adrift_s, v.still_updates);
}
void Visit(auto& io, Is<LiftWatch> auto& v) {
  io(v.enclosed, v.waited_s, v.crept, v.recent_reach_m);
}
void Visit(auto& io, Is<Health> auto& v) {
  io(v.findings.left_s, v.findings.frozen_mount, v.blind_m, v.blind_s, v.blind_scans, v.usual_fit,
     v.explained_sightings);
}
void Visit(auto& io, Is<Diagnostics> auto& v) {
  io(v.effective_sample_size, v.distinct_particles, v.log_evidence, v.injection_rate, v.resampled);
}
void Visit(auto& io, Is<LocalizerState> auto& v) {
  io(v.odometer.stamp_s, v.odometer.velocity, v.odometer.coasted_s, v.odometry, v.has_lidar,
     v.last_lidar, v.timed_scans, v.lift_watch);
  io(v.posterior.hypotheses, v.posterior.log_carried, v.posterior.log_ridden,
     v.posterior.crowded_out, v.posterior.found_before, v.checked, v.ungated, v.sure, v.region,
     v.given, v.pace.wait, v.pace.interval, v.wall_depth.depth_m, v.wall_depth.view_count,
     v.reflector_depth.depth_m, v.reflector_depth.weight, v.health);
  io(v.estimate.stamp_s, v.estimate.floor, v.estimate.map_from_base, v.estimate.covariance,
     v.estimate.diagnostics);
}

class NumberWriter {
 public:
  explicit NumberWriter(Numbers& numbers) : numbers_(numbers) {}

  void operator()(const auto&... fields) { (Write(fields), ...); }

 private:
  template <typename T>
  void Write(const T& field) {
    if constexpr (std::is_arithmetic_v<T>) {
      numbers_.Add(std::clamp<double>(field, -kLargestNumber, kLargestNumber));
    } else {
      Visit(*this, field);
    }
  }
  template <typename T>
  void Write(const std::optional<T>& field) {
    Write(field.has_value());
    if (field) Write(*field);
  }
  template <typename T>
  void Write(const std::vector<T>& field) {
    Write(field.size());
    for (const T& each : field) Write(each);
  }

  Numbers& numbers_;
};

class NumberReader {
 public:
  explicit NumberReader(const Numbers& numbers) : numbers_(numbers) {}

  void operator()(auto&... fields) { (Read(fields), ...); }
  bool ReadAllWell() const { return sound_ && next_ == numbers_.size(); }

 private:
  template <typename T>
  void Read(T& field) {
    if constexpr (std::is_arithmetic_v<T>) {
      const double number = next_ < numbers_.size() ? numbers_[next_++] : NAN;
      sound_ = sound_ && std::abs(number) <= kLargestNumber &&
               number >= std::numeric_limits<T>::lowest() &&
               number <= std::numeric_limits<T>::max();
      if (sound_) field = static_cast<T>(number);
    } else {
      Visit(*this, field);
    }
  }
  template <typename T>
  void Read(std::optional<T>& field) {
    bool present = false;
    Read(present);
    if (present) Read(field.emplace(T{}));
  }
  template <typename T>
  void Read(std::vector<T>& field) {
    uint16_t size = 0;
    Read(size);
    sound_ = sound_ && size <= kMaxSavedPlaces;
    field.resize(sound_ ? size : 0);
    for (T& each : field) Read(each);
  }

  const Numbers& numbers_;
  int next_ = 0;
  bool sound_ = true;
};

}  // namespace fleetloc
