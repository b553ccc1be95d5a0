#pragma once

#include <cstddef>

namespace fleetloc {

// Kernels work on whole vectors of at most this many floats. The arrays that they read and write
// are padded to a multiple of it, so no kernel has a loop for the remainder.
inline constexpr size_t kMaxLanes = 16;

constexpr size_t PaddedSize(size_t count) {
  return (count + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
}

// The instruction set that the kernels dispatch to on this processor, such as "AVX2".
const char* VectorTargetName();

}  // namespace fleetloc
