#include "core/localizer/localizer_state.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status_macros.h"
#include "core/localizer/calibration_message.h"
#include "core/localizer/state_numbers.h"
#include "fleetloc/v1/filter_state.pb.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

constexpr size_t kMaxSavedParticles = 2'000'000;
constexpr size_t kNumbersPerSurfel = 6;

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

void WriteInternals(const LocalizerState& state, v1::FilterState::Internals& internals) {
  internals.set_layout(kLayout);
  NumberWriter write(*internals.mutable_numbers());
  const RecentSurfaces& surfaces = state.odometry.surfaces;
  write(state, surfaces.view_count());
  for (const RecentSurfaces::Surfel& surfel : surfaces.surfels()) {
    const float numbers[kNumbersPerSurfel] = {surfel.x_m,
                                              surfel.y_m,
                                              static_cast<float>(surfel.sightings),
                                              static_cast<float>(surfel.last_view),
                                              static_cast<float>(surfel.normal_x),
                                              static_cast<float>(surfel.normal_y)};
    internals.mutable_surfels()->Add(std::begin(numbers), std::end(numbers));
  }
  for (const Hypothesis& hypothesis : state.posterior.hypotheses) {
    write(hypothesis.cloud.has_value());
    if (!hypothesis.cloud) continue;
    WriteCloud(hypothesis.cloud->filter.particles(), *internals.add_clouds());
    write(hypothesis.cloud->filter.state(), hypothesis.cloud->unapplied);
  }
}

std::optional<RecentSurfaces> ReadSurfaces(std::span<const float> numbers, uint32_t view_count) {
  if (numbers.size() % kNumbersPerSurfel != 0 ||
      numbers.size() > kNumbersPerSurfel * RecentSurfaces::kCapacity) {
    return std::nullopt;
  }
  const auto is_place = [](float m) { return std::abs(m) < 4 * RecentSurfaces::kReachM; };
  const auto is_count = [](float count) { return count >= 0 && count <= UINT16_MAX; };
  const auto is_normal = [](float hundredths) { return std::abs(hundredths) <= 100; };
  std::vector<RecentSurfaces::Surfel> surfels;
  for (; !numbers.empty(); numbers = numbers.subspan(kNumbersPerSurfel)) {
    if (!std::ranges::all_of(numbers.first(2), is_place) ||
        !std::ranges::all_of(numbers.subspan(2, 2), is_count) ||
        !std::ranges::all_of(numbers.subspan(4, 2), is_normal)) {
      return std::nullopt;
    }
    surfels.push_back({numbers[0], numbers[1], static_cast<uint16_t>(numbers[2]),
                       static_cast<uint16_t>(numbers[3]), static_cast<int8_t>(numbers[4]),
                       static_cast<int8_t>(numbers[5])});
  }
  return RecentSurfaces(surfels, view_count);
}

bool IsSound(const LocalizerState& state) {
  const auto is_plausible = [](const Hypothesis& each) { return IsPlausible(each.map_from_base); };
  const auto is_near = [](const MountCheck::Lidar& lidar) { return Extent(lidar.offset) < 100; };
  return std::ranges::all_of(state.posterior.hypotheses, is_plausible) &&
         IsPlausible(state.odometry.calibration) && std::abs(state.wall_depth.depth_m) < 1 &&
         std::abs(state.reflector_depth.depth_m) < 1 && state.reflector_depth.weight > 0 &&
         std::ranges::all_of(state.odometry.mount_check.lidars, is_near) &&
         state.posterior.crowded_out >= 0;
}

absl::Status ReadInternals(const v1::FilterState::Internals& internals, LocalizerState& state) {
  NumberReader read(internals.numbers());
  uint32_t view_count = 0;
  read(state, view_count);
  std::optional<RecentSurfaces> surfaces = ReadSurfaces(
      {internals.surfels().data(), static_cast<size_t>(internals.surfels_size())}, view_count);
  if (!surfaces) return Damaged();
  state.odometry.surfaces = *std::move(surfaces);

  size_t particle_count = 0;
  auto cloud = internals.clouds().begin();
  for (Hypothesis& hypothesis : state.posterior.hypotheses) {
    bool has_cloud = false;
    read(has_cloud);
    if (!has_cloud) continue;
    if (cloud == internals.clouds().end()) return Damaged();
    particle_count += cloud->weights_size();
    ParticleFilter::State filter;
    if (particle_count > kMaxSavedParticles || !ReadCloud(*cloud++, filter.particles)) {
      return Damaged();
    }
    Pose unapplied;
    read(filter, unapplied);
    hypothesis.cloud = {ParticleFilter(std::move(filter)), unapplied};
  }
  return read.ReadAllWell() && IsSound(state) ? absl::OkStatus() : Damaged();
}

absl::Status ReadPlaces(const v1::FilterState& saved, const v1::Options& options,
                        size_t floor_count, LocalizerState& state) {
  // The robot may have crept while nobody watched.
  constexpr Covariance kCreep = Covariance::FromSigmas(0.05, 0.03);
  Posterior& posterior = state.posterior;
  const bool established =
      saved.established() && (saved.places().empty() || saved.places(0).floor() < floor_count);
  const size_t max_count = std::max<size_t>(options.recovery().max_hypotheses(), floor_count);
  for (const v1::FilterState::Place& place : saved.places()) {
    if (posterior.hypotheses.size() == max_count) break;
    if (place.floor() >= floor_count) continue;
    GaussianPose gaussian;
    NumberReader read(place.gaussian());
    read(gaussian);
    if (!read.ReadAllWell() || !IsPlausible(gaussian) ||
        !(std::abs(place.log_weight()) <= kLargestNumber)) {
      return Damaged();
    }
    gaussian.covariance = gaussian.covariance + kCreep;
    const double log_prior = (established ? kLogOddsOfGivenPose : LogPriorOfPlace(0)) +
                             std::clamp(place.log_weight(), Posterior::kNever, 0.0);
    posterior.hypotheses.push_back(
        {.floor = place.floor(), .map_from_base = gaussian, .log_prior = log_prior});
  }
  if (!saved.region().empty()) {
    NumberReader read(saved.region());
    read(state.region.emplace());
    if (!read.ReadAllWell()) return Damaged();
  }
  posterior.found_before = established;
  if (!established) {
    // Rivals that were left out must be looked for again before any place is trusted.
    posterior.log_carried = -LogPriorOfPlace(0);
    if (floor_count > 1) posterior.log_ridden = 0;
  }
  // A robot is often carried while it is switched off.
  state.odometry.continuity.unwatched_s = Continuity::kHearsayS;
  if (state.odometer.odom_from_base) state.odometer.stamp_s = state.odometer.odometry_stamp_s;

  absl::StatusOr<Calibration> calibration = FromMessage(saved.calibration());
  if (!calibration.ok()) return Damaged();
  state.odometry.calibration = *std::move(calibration);
  return absl::OkStatus();
}

}  // namespace

std::string Serialize(const LocalizerState& state, bool whole) {
  const Posterior& posterior = state.posterior;
  v1::FilterState saved;
  saved.set_seed(state.seed);
  saved.set_step(state.step);
  // A checkpoint has no room for a ride that is under way, so all floors are searched after it.
  saved.set_established(
      (state.estimate.state == State::kTracking || state.estimate.state == State::kOdometryOnly) &&
      !state.lift_watch.MayBeRiding());
  saved.set_jump_count(state.estimate.jump_count);
  *saved.mutable_calibration() = ToMessage(state.odometry.calibration);
  if (const Odometer& odometer = state.odometer; odometer.odom_from_base) {
    NumberWriter (*saved.mutable_odometry())(*odometer.odom_from_base, odometer.epoch,
                                             odometer.odometry_stamp_s);
  }
  for (const Hypothesis& hypothesis : posterior.hypotheses) {
    v1::FilterState::Place& place = *saved.add_places();
    NumberWriter (*place.mutable_gaussian())(hypothesis.map_from_base);
    place.set_floor(hypothesis.floor);
    place.set_log_weight(hypothesis.log_odds() - posterior.leader().log_odds());
  }
  if (state.region) NumberWriter (*saved.mutable_region())(*state.region);
  if (whole) WriteInternals(state, *saved.mutable_internals());
  return saved.SerializeAsString();
}

absl::StatusOr<LocalizerState> Deserialize(const std::string& bytes, const v1::Options& options,
                                           size_t floor_count) {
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
  if (saved.internals().layout() == kLayout) {
    LocalizerState whole = state;
    FLEETLOC_RETURN_IF_ERROR(ReadInternals(saved.internals(), whole));
    const auto is_on_a_floor = [&](const auto& each) { return each.floor < floor_count; };
    if (is_on_a_floor(whole.estimate) &&
        std::ranges::all_of(whole.posterior.hypotheses, is_on_a_floor)) {
      // One floor has no ride to resolve.
      if (floor_count == 1) {
        whole.posterior.log_ridden = Posterior::kNever;
        whole.lift_watch = {};
      }
      return whole;
    }
  }
  FLEETLOC_RETURN_IF_ERROR(ReadPlaces(saved, options, floor_count, state));
  return state;
}

}  // namespace fleetloc
