#pragma once

#include <algorithm>
#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "core/base/executor.h"

namespace fleetloc {

// For passes that take a nanosecond or two a particle.
inline constexpr size_t kLongChunk = 1024;

// One result for each of those chunks. A filter of the usual size allocates nothing.
template <typename Result>
using PerChunk = absl::InlinedVector<Result, 8>;

constexpr size_t ChunkCount(size_t size, size_t chunk_size) {
  return (size + chunk_size - 1) / chunk_size;
}

// Calls `work(chunk, first, count)` for each chunk of `size` particles. The chunks are the same
// with any executor, so results that are combined in their order are too.
template <typename Work>
void ForEachChunk(size_t size, size_t chunk_size, const Executor& executor, const Work& work) {
  // Below this, waking another thread costs more than it saves.
  constexpr size_t kParallelFrom = 4096;
  (size < kParallelFrom ? SerialExecutor() : executor)
      .ParallelFor(ChunkCount(size, chunk_size), [&](int chunk) {
        work(chunk, chunk * chunk_size, std::min(chunk_size, size - chunk * chunk_size));
      });
}

}  // namespace fleetloc
