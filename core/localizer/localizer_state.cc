#include "core/localizer/localizer_state.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/base/status_macros.h"
#include "fleetloc/v1/filter_state.pb.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

// Raise it with any change to what the Visit functions list.
constexpr uint32_t kLayout = 1;
constexpr size_t kMaxSavedPlaces = 256;
constexpr size_t kMaxSavedParticles = 2'000'000;
// Above any stamp or coordinate, and still finite as a float when squared.
constexpr double kLargestNumber = 1e15;

// Each Visit lists a type's fields once, for writing and for reading.
template <typename T, typename Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

void Visit(auto& io, Is<Point> auto& v) { io(v.x_m, v.y_m); }
void Visit(auto& io, Is<Pose> auto& v) { io(v.x_m, v.y_m, v.yaw_rad); }
void Visit(auto& io, Is<Twist> auto& v) { io(v.forward_m_s, v.left_m_s, v.turn_rad_s); }
void Visit(auto& io, Is<Covariance> auto& v) { io(v.xx, v.xy, v.x_yaw, v.yy, v.y_yaw, v.yaw_yaw); }
void Visit(auto& io, Is<GaussianPose> auto& v) { io(v.mean, v.covariance); }
void Visit(auto& io, Is<Region> auto& v) { io(v.min, v.max, v.yaw_rad, v.yaw_tolerance_rad); }
void Visit(auto& io, Is<Fit> auto& v) {
  io(v.count, v.hit, v.blocked, v.through_wall, v.unmapped, v.misfit, v.independent_count);
}
void Visit(auto& io, Is<ParticleFilter::State> auto& v) {
  io(v.particles.origin, v.averages.slow, v.averages.fast, v.updates_since_resampling);
  io(v.report.heaviest.weight, v.report.heaviest.mean, v.report.heaviest.covariance,
     v.report.log_evidence, v.report.effective_sample_size, v.report.injection_rate,
     v.report.distinct_particles, v.report.resampled);
}
void Visit(auto& io, Is<Hypothesis> auto& v) {
  io(v.map_from_base, v.unapplied, v.unweighed, v.weighed_before, v.still_updates, v.fit,
     v.typical_misfit, v.wall_depth_m, v.explained_sightings, v.past_log_weight);
}
void Visit(auto& io, Is<LocalizerState> auto& v) {
  io(v.odometer.stamp_s, v.odometer.velocity, v.odometer.coasted_s, v.region, v.contest.established,
     v.contest.shock_left, v.contest.record, v.contest.crowd_share, v.monitor.usual_swing,
     v.contest.overflowed);
  io(v.monitor.usual_misfit, v.monitor.blind_m, v.monitor.blind_s, v.monitor.blind_scans,
     v.monitor.fair_scans, v.monitor.search_wait, v.monitor.search_interval, v.monitor.found_before,
     v.monitor.has_lidar);
  io(v.estimate.stamp_s, v.estimate.map_from_base, v.estimate.covariance);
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
    if (present) Read(field.emplace());
  }

  const Numbers& numbers_;
  int next_ = 0;
  bool sound_ = true;
};

absl::Status Damaged() {
  return absl::InvalidArgumentError("filter_state is damaged, or was not written by fleetloc");
}

void WriteCloud(const Particles& particles, v1::FilterState::Cloud& cloud) {
  const auto copy = [&](const std::vector<float>& from, auto* to) {
    to->Add(from.begin(), from.begin() + particles.size);
  };
  copy(particles.x_m, cloud.mutable_x_m());
  copy(particles.y_m, cloud.mutable_y_m());
  copy(particles.yaw_rad, cloud.mutable_yaw_rad());
  copy(particles.log_weights, cloud.mutable_log_weights());
  copy(particles.weights, cloud.mutable_weights());
}

bool ReadCloud(const v1::FilterState::Cloud& cloud, Particles& particles) {
  if (cloud.weights().empty()) return false;
  particles.Resize(cloud.weights_size());
  const auto copy = [&](const auto& from, std::vector<float>& to, float low, float high) {
    const auto allowed = [&](float value) { return value >= low && value <= high; };
    if (from.size() != cloud.weights_size() || !std::ranges::all_of(from, allowed)) return false;
    std::ranges::copy(from, to.begin());
    return true;
  };
  return copy(cloud.x_m(), particles.x_m, -1e9, 1e9) &&
         copy(cloud.y_m(), particles.y_m, -1e9, 1e9) &&
         copy(cloud.yaw_rad(), particles.yaw_rad, -4, 4) &&
         copy(cloud.log_weights(), particles.log_weights, -INFINITY, 1) &&
         copy(cloud.weights(), particles.weights, 0, 2) &&
         std::abs(std::accumulate(cloud.weights().begin(), cloud.weights().end(), -1.0)) < 0.01;
}

absl::Status ReadInternals(const v1::FilterState::Internals& internals, LocalizerState& state) {
  NumberReader read(internals.numbers());
  read(state);
  size_t particle_count = 0;
  for (const v1::FilterState::Cloud& cloud : internals.clouds()) {
    ParticleFilter::State filter;
    particle_count += cloud.weights_size();
    if (particle_count > kMaxSavedParticles || !ReadCloud(cloud, filter.particles))
      return Damaged();
    read(filter);
    Hypothesis& hypothesis =
        state.contest.hypotheses.emplace_back(ParticleFilter(std::move(filter)));
    read(hypothesis);
    if (!IsPlausible(hypothesis.map_from_base)) return Damaged();
  }
  return read.ReadAllWell() ? absl::OkStatus() : Damaged();
}

// The robot may have crept while nobody watched, so the places are widened.
absl::Status ReadPlaces(const v1::FilterState& saved, const v1::Options& options,
                        LocalizerState& state) {
  constexpr Covariance kCreep = Covariance::FromSigmas(0.05, 0.03);
  const CountRange counts = CountRange::From(options);
  Random random(saved.seed());
  for (const v1::FilterState::Place& place : saved.places()) {
    if (state.contest.hypotheses.size() == options.recovery().max_hypotheses()) break;
    GaussianPose gaussian;
    NumberReader read(place.gaussian());
    read(gaussian);
    if (!read.ReadAllWell() || !IsPlausible(gaussian) ||
        !(std::abs(place.log_weight()) <= kLargestNumber)) {
      return Damaged();
    }
    gaussian.covariance = gaussian.covariance + kCreep;
    state.contest.hypotheses.push_back(
        HypothesisAround(gaussian, counts.min, Random(random.Bits())));
    state.contest.hypotheses.back().past_log_weight = place.log_weight();
  }
  state.monitor.found_before = saved.established();
  // Rivals that were left out must be looked for again before any place is trusted.
  state.contest.overflowed = !saved.established();
  if (saved.established()) state.contest.record = Contest::kRecordOfGivenPose;
  // A robot is often carried while it is switched off.
  state.contest.shock_left = Contest::kShockMemory;
  return absl::OkStatus();
}

}  // namespace

std::string Serialize(const LocalizerState& state, bool whole) {
  v1::FilterState saved;
  saved.set_seed(state.seed);
  saved.set_step(state.step);
  saved.set_established(state.contest.established);
  saved.set_jump_count(state.estimate.jump_count);
  if (const Odometer& odometer = state.odometer; odometer.odom_from_base) {
    NumberWriter (*saved.mutable_odometry())(*odometer.odom_from_base, odometer.epoch,
                                             odometer.odometry_stamp_s);
  }
  for (const Hypothesis& hypothesis : state.contest.hypotheses) {
    v1::FilterState::Place& place = *saved.add_places();
    NumberWriter (*place.mutable_gaussian())(hypothesis.map_from_base);
    place.set_log_weight(hypothesis.past_log_weight);
  }
  if (whole) {
    v1::FilterState::Internals& internals = *saved.mutable_internals();
    internals.set_layout(kLayout);
    NumberWriter write(*internals.mutable_numbers());
    write(state);
    for (const Hypothesis& hypothesis : state.contest.hypotheses) {
      WriteCloud(hypothesis.filter.particles(), *internals.add_clouds());
      write(hypothesis.filter.state(), hypothesis);
    }
  }
  return saved.SerializeAsString();
}

absl::StatusOr<LocalizerState> Deserialize(const std::string& bytes, const v1::Options& options) {
  v1::FilterState saved;
  if (!saved.ParseFromString(bytes) ||
      std::max<size_t>(saved.places_size(), saved.internals().clouds_size()) > kMaxSavedPlaces) {
    return Damaged();
  }
  LocalizerState state{.seed = saved.seed(), .step = saved.step()};
  state.estimate.jump_count = saved.jump_count();
  if (!saved.odometry().empty()) {
    Odometer& odometer = state.odometer;
    NumberReader read(saved.odometry());
    read(odometer.odom_from_base.emplace(), odometer.epoch, odometer.odometry_stamp_s);
    if (!read.ReadAllWell()) return Damaged();
  }
  FLEETLOC_RETURN_IF_ERROR(saved.internals().layout() == kLayout
                               ? ReadInternals(saved.internals(), state)
                               : ReadPlaces(saved, options, state));
  return state;
}

}  // namespace fleetloc
