#pragma once

#include <cmath>
#include <cstdint>

// What a log can hold and still be sent to the service, which refuses anything beyond.
namespace fleetloc::formats {

inline constexpr uint32_t kMaxBeams = 65536;

// These are false for NaN.
inline bool IsPlausibleCoordinate(double value_m) { return std::abs(value_m) <= 1e7; }
inline bool IsPlausibleAngle(double value_rad) { return std::abs(value_rad) <= 1e3; }
inline bool IsPlausibleStamp(double value_s) { return std::abs(value_s) <= 1e11; }

}  // namespace fleetloc::formats
