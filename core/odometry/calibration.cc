#include "core/odometry/calibration.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

namespace fleetloc {
namespace {

// How well a lidar measures a leg.
constexpr double kLegSigmaM = 0.007;
constexpr double kLegSigmaRad = 0.003;
// A smaller change of speed, in m/s or rad/s, or one that the lidar does not see, is mostly the
// wheels' noise, which would pass for a delay.
constexpr double kLeastSpeedChange = 0.15;
// How far each number may wander in a leg, as tyres wear and loads change.
constexpr double kWanderPerLeg = 1e-4;
// The wheels' noise is the mean over about this many legs.
constexpr double kNoiseLegs = 20;

// Beyond these a robot is broken rather than in need of calibration.
constexpr double kMostScaleError = 0.5;
constexpr double kMostVeerRadPerM = 0.5;
constexpr double kMostDelayS = 0.8;
constexpr double kLeastNoise = 0.01;
constexpr double kMostNoise = 10;

enum Unknown : uint8_t { kWheelScale, kTurnScale, kVeer, kFirstDelay };

double DelayFactor(const Leg::Axis& axis) {
  const bool confirmed = std::abs(axis.speed_change) > kLeastSpeedChange &&
                         axis.seen_speed_change / axis.speed_change > 0.5;
  return confirmed ? axis.speed_change : 0;
}

void Bound(Learned& learned, double usual, double most_error) {
  learned.value = std::clamp(learned.value, usual - most_error, usual + most_error);
  learned.sigma = std::min(learned.sigma, most_error);
}

bool IsWithin(const Learned& learned, double usual, double most_error) {
  return std::abs(learned.value - usual) <= most_error * 1.001 && learned.sigma >= 0 &&
         learned.sigma <= most_error * 1.001;
}

}  // namespace

double Calibration::Lidar::LikelyDelayS() const {
  // One that is far longer than this is worth undoing however rough it is.
  constexpr double kSlightDelayS = 0.01;
  const double squared = delay_s.value * delay_s.value;
  const double doubt_s = std::min(delay_s.sigma, kSlightDelayS);
  return squared == 0 ? 0 : delay_s.value * squared / (squared + doubt_s * doubt_s);
}

bool IsPlausible(const Calibration& calibration) {
  const auto is_noise = [](double noise) {
    return noise >= kLeastNoise / 2 && noise <= kMostNoise;
  };
  const auto is_lidar = [](const Calibration::Lidar& lidar) {
    return Extent(lidar.mount) < 1e6 && IsWithin(lidar.delay_s, 0, kMostDelayS);
  };
  return IsWithin(calibration.wheel_scale, 1, kMostScaleError) &&
         IsWithin(calibration.turn_scale, 1, kMostScaleError) &&
         IsWithin(calibration.veer_rad_per_m, 0, kMostVeerRadPerM) &&
         is_noise(calibration.distance_noise) && is_noise(calibration.turn_noise) &&
         std::ranges::all_of(calibration.correlations,
                             [](double each) { return std::abs(each) <= 1; }) &&
         calibration.lidars.size() <= Calibration::kMaxLidars &&
         std::ranges::all_of(calibration.lidars, is_lidar);
}

Pose Corrected(const Calibration& calibration, const Pose& moved) {
  const Point scaled{moved.x_m / calibration.wheel_scale.value,
                     moved.y_m / calibration.wheel_scale.value};
  const double turn_rad = (moved.yaw_rad - calibration.veer_rad_per_m.value * scaled.x_m) /
                          calibration.turn_scale.value;
  const Point chord = Pose{.yaw_rad = (turn_rad - moved.yaw_rad) / 2} * scaled;
  return {chord.x_m, chord.y_m, turn_rad};
}

void Learn(const Leg& leg, size_t lidar, Calibration& calibration) {
  // The options' noise counts as a few legs.
  const double rate = 1 / std::min(3 + 0.6 * calibration.leg_count, kNoiseLegs);
  calibration.leg_count = std::min<uint32_t>(calibration.leg_count + 1, 1000);
  std::array<Learned*, kFirstDelay + Calibration::kMaxLidars> unknowns = {
      &calibration.wheel_scale, &calibration.turn_scale, &calibration.veer_rad_per_m};
  size_t count = kFirstDelay;
  for (Calibration::Lidar& each : calibration.lidars) unknowns[count++] = &each.delay_s;
  const Regression regression({unknowns.data(), count}, calibration.correlations);
  const auto learn = [&](const Leg::Axis& axis, std::initializer_list<Regression::Term> terms,
                         double lidar_sigma, double& noise) {
    if (!axis.seen) return;
    const double squared =
        regression.Add(terms, axis.by_wheels, noise * axis.variance + lidar_sigma * lidar_sigma);
    if (axis.variance < 2 * lidar_sigma * lidar_sigma) return;
    noise = std::clamp(std::lerp(noise, squared / axis.variance, rate), kLeastNoise, kMostNoise);
  };

  const size_t delay = kFirstDelay + lidar;
  learn(leg.forward, {{kWheelScale, leg.forward.by_lidar}, {delay, DelayFactor(leg.forward)}},
        kLegSigmaM, calibration.distance_noise);
  learn(leg.turn,
        {{kTurnScale, leg.turn.by_lidar},
         {kVeer, leg.forward.by_lidar},
         {delay, DelayFactor(leg.turn)}},
        kLegSigmaRad, calibration.turn_noise);

  for (size_t i = 0; i < count; ++i) regression.Wander(i, kWanderPerLeg);
  Bound(calibration.wheel_scale, 1, kMostScaleError);
  Bound(calibration.turn_scale, 1, kMostScaleError);
  Bound(calibration.veer_rad_per_m, 0, kMostVeerRadPerM);
  for (Calibration::Lidar& each : calibration.lidars) Bound(each.delay_s, 0, kMostDelayS);
}

void Unlearn(Calibration& calibration) {
  calibration = {.lidars = std::move(calibration.lidars)};
  for (Calibration::Lidar& lidar : calibration.lidars) lidar = {lidar.mount};
}

}  // namespace fleetloc
