#pragma once

#include <cmath>
#include <cstdint>

// What a log can hold and still be sent to the service, which refuses anything beyond.
namespace fleetloc::formats {

inline constexpr uint32_t kMaxBeams = 65536;
inline constexpr float kMaxRangeMetres = 10000;
inline constexpr float kMaxSweepSeconds = 1;
inline constexpr double kMaxMountMetres = 100;

// These are false for NaN.
inline bool IsPlausibleCoordinate(double value_m) { return std::abs(value_m) <= 1e8; }
inline bool IsPlausibleAngle(double value_rad) { return std::abs(value_rad) <= 1e6; }
inline bool IsPlausibleSweep(double angle_min_rad, double angle_increment_rad) {
  return std::abs(angle_min_rad) <= 13 && std::abs(angle_increment_rad) <= 7 &&
         angle_increment_rad != 0;
}
inline bool IsPlausibleStamp(double value_s) { return std::abs(value_s) <= 1e11; }

}  // namespace fleetloc::formats
