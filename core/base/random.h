#pragma once

#include <cstdint>

namespace fleetloc {

// A small seeded generator (SplitMix64; Steele, Lea and Flood, 2014). Unlike the standard
// library's distributions, it draws the same numbers on every platform.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // An independent stream, which leaves this one as it is. Work that is keyed by step and chunk
  // draws the same numbers whichever thread runs it.
  Random Fork(uint64_t key) const { return Random(Mix(Mix(state_) + key)); }

  uint64_t Bits() { return Mix(state_ += 0x9E3779B97F4A7C15); }
  // In [0, 1).
  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }
  // Standard normal.
  double Normal();

 private:
  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  uint64_t state_;
};

}  // namespace fleetloc
