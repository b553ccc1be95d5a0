#include "core/filter/clustering.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "core/base/lanes.h"
#include "core/filter/chunks.h"
#include "core/filter/weights.h"

namespace fleetloc {
namespace {

constexpr float kNegligibleShare = 0.01F;
constexpr size_t kStacksAtOnce = 64;

// std::popcount is a library call unless the whole program is built for a newer processor.
int CountBits(uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
}

uint64_t RunStarts(uint64_t bits) { return bits & ~(bits << 1); }

// The first stack, which has no bins, if the slot is empty.
uint32_t StackIn(uint32_t slot) { return slot - static_cast<uint32_t>(slot != 0); }

uint32_t SquareBeside(uint32_t square, int columns, int rows) {
  return ((square >> 16) + rows) << 16 | ((square + columns) & 0xFFFF);
}

}  // namespace

void Clustering::Assign(const Particles& particles, const Executor& executor) {
  FillStacks(particles, executor);
  SplitIntoArcs();
  JoinArcs();
  WeighClusters(particles);
}

uint32_t Clustering::Stack::ArcAt(uint32_t heading) const {
  return first_arc + CountBits(arc_starts << (63 - heading)) - 1;
}

// Neighbouring squares get neighbouring slots, and none collide unless the cloud is very wide.
uint32_t& Clustering::SlotOf(uint32_t square) {
  const uint32_t mask = slots_.size() - 1;
  uint32_t slot = (static_cast<int16_t>(square >> 16) * slots_per_row_ + square) & mask;
  // One test that seldom holds, in place of two that a processor cannot predict.
  while (slots_[slot] * static_cast<uint32_t>(stacks_[StackIn(slots_[slot])].square != square) !=
         0) {
    slot = (slot + (square * 0x9E3779B1 >> 8 | 1)) & mask;
  }
  return slots_[slot];
}

// A settled cloud has few bins, which leaves next to nothing for the one thread that fills the
// stacks. A bin that falls out of the cache merely gets a second proxy.
std::span<const uint32_t> Clustering::ChooseProxies(size_t first, size_t count) {
  struct Seen {
    uint64_t bin = ~uint64_t{0};
    uint32_t proxy = 0;
  } cache[128];
  size_t end = first;
  for (size_t i = first; i < first + count; ++i) {
    const uint64_t bin = uint64_t{heading_of_[i]} << 32 | stack_of_[i];
    Seen& seen = cache[bin * 0x9E3779B97F4A7C15 >> 57];
    if (seen.bin != bin) seen = {bin, proxies_[end++] = i};
    proxy_of_[i] = seen.proxy;
  }
  return std::span(proxies_).subspan(first, end - first);
}

void Clustering::FillStacks(const Particles& particles, const Executor& executor) {
  for (const Stack& stack : stacks_) slots_[stack.slot] = 0;
  stacks_.assign(1, {.square = kNoSquare});
  slots_.resize(std::bit_ceil(2 * particles.size + 2));
  slots_per_row_ = 1 << std::countr_zero(slots_.size()) / 2;
  stacks_[0].slot = &SlotOf(kNoSquare) - slots_.data();
  slots_[stacks_[0].slot] = 1;
  const auto stack_at = [&](uint32_t square) {
    uint32_t& slot = SlotOf(square);
    if (slot == 0) {
      stacks_.push_back({.square = square, .slot = static_cast<uint32_t>(&slot - slots_.data())});
      slot = stacks_.size();
    }
    return slot - 1;
  };

  for (auto* array : {&stack_of_, &heading_of_, &proxy_of_, &proxies_}) {
    array->resize(PaddedSize(particles.size));
  }
  member_weights_.resize(stack_of_.size());
  PerChunk<std::span<const uint32_t>> proxies(ChunkCount(particles.size, kLongChunk));
  ForEachChunk(particles.size, kLongChunk, executor, [&](int chunk, size_t first, size_t count) {
    ComputeBins(particles.poses().Slice(first, count), &particles.weights[first],
                kNegligibleShare / particles.size, &stack_of_[first], &heading_of_[first],
                &member_weights_[first]);
    proxies[chunk] = ChooseProxies(first, count);
  });
  for (const std::span<const uint32_t> of_chunk : proxies) {
    for (const uint32_t i : of_chunk) {
      stack_of_[i] = stack_at(stack_of_[i]);
      stacks_[stack_of_[i]].headings |= uint64_t{1} << heading_of_[i];
    }
  }
  stacks_[0].headings = 0;
}

void Clustering::SplitIntoArcs() {
  // Arc 0 stands for the particles left out.
  uint32_t count = 1;
  for (Stack& stack : stacks_) {
    stack.first_arc = count;
    stack.arc_starts = RunStarts(stack.headings);
    count += CountBits(stack.arc_starts);
  }
  arc_parents_.resize(count);
  std::iota(arc_parents_.begin(), arc_parents_.end(), 0);
}

inline uint32_t Clustering::Root(uint32_t arc) {
  // Two steps nearly always reach it, and taking them unasked spares mispredicted branches.
  arc = arc_parents_[arc] = arc_parents_[arc_parents_[arc]];
  while (arc_parents_[arc] != arc) arc = arc_parents_[arc] = arc_parents_[arc_parents_[arc]];
  return arc;
}

// A parent always comes before its children.
inline void Clustering::Join(uint32_t a, uint32_t b) {
  a = Root(a);
  b = Root(b);
  const uint32_t first = std::min(a, b);
  arc_parents_[a ^ b ^ first] = first;
}

// A bin of the other stack meets the arc that reaches highest beside it, which is returned as its
// bit. The rare further contacts are joined here: across a gap between two arcs, and around pi.
inline uint64_t Clustering::BinsThatMeet(const Stack& stack, const Stack& other) {
  constexpr int kLast = kHeadingBins - 1;
  const uint64_t own = stack.headings;
  for (uint64_t met = own >> 1 & ~own & own << 1 & other.headings; met != 0; met &= met - 1) {
    const int heading = std::countr_zero(met);
    Join(other.ArcAt(heading), stack.ArcAt(heading));
  }
  if ((own & other.headings >> kLast) != 0) Join(stack.first_arc, other.ArcAt(kLast));
  if ((other.headings & own >> kLast) != 0) Join(other.first_arc, stack.ArcAt(kLast));
  return (own >> 1 | own | own << 1) & other.headings;
}

// In a thin cloud it is a toss-up whether two stacks meet, and again whether they do so twice. So
// the contacts are listed and worked off without a branch on either.
void Clustering::JoinNeighbours(std::span<const Stack> stacks) {
  // The other four neighbours look this way.
  constexpr int kNeighbours[4][2] = {{1, 0}, {-1, 1}, {0, 1}, {1, 1}};
  constexpr int kLast = kHeadingBins - 1;
  struct Contact {
    const Stack* stack;
    const Stack* other;
    uint64_t met;
  } contacts[std::size(kNeighbours) * kStacksAtOnce];
  size_t count = 0;
  for (const Stack& stack : stacks) {
    if ((stack.headings & stack.headings >> kLast) != 0) Join(stack.first_arc, stack.ArcAt(kLast));
    for (const auto& [columns, rows] : kNeighbours) {
      const Stack& other = stacks_[StackIn(SlotOf(SquareBeside(stack.square, columns, rows)))];
      contacts[count] = {&stack, &other, BinsThatMeet(stack, other)};
      count += contacts[count].met != 0;
    }
  }
  while (count > 0) {
    for (const auto [stack, other, met] : std::span(contacts, std::exchange(count, 0))) {
      const int heading = std::countr_zero(met);
      Join(other->ArcAt(heading), stack->ArcAt(heading + 1));
      contacts[count] = {stack, other, met & (met - 1)};
      count += contacts[count].met != 0;
    }
  }
}

void Clustering::JoinArcs() {
  for (size_t first = 0; first < stacks_.size(); first += kStacksAtOnce) {
    JoinNeighbours({&stacks_[first], std::min(kStacksAtOnce, stacks_.size() - first)});
  }
  roots_.resize(arc_parents_.size());
  size_t count = 0;
  for (uint32_t arc = 1; arc < arc_parents_.size(); ++arc) {
    arc_parents_[arc] = arc_parents_[arc_parents_[arc]];
    roots_[count] = arc;
    count += arc_parents_[arc] == arc;
  }
  roots_.resize(count);
}

void Clustering::WeighClusters(const Particles& particles) {
  root_weights_.assign(arc_parents_.size(), 0);
  if (roots_.size() == 1) {
    root_weights_[roots_[0]] = 1;
    return;
  }
  root_of_.resize(particles.size);
  for (size_t i = 0; i < particles.size; ++i) {
    root_of_[i] = arc_parents_[stacks_[StackOf(i)].ArcAt(heading_of_[i])];
  }
  double total = 0;
  for (size_t i = 0; i < particles.size; ++i) {
    root_weights_[root_of_[i]] += member_weights_[i];
    total += member_weights_[i];
  }
  for (const uint32_t root : roots_) root_weights_[root] /= total;
}

Cluster Clustering::Summarize(const Particles& particles, uint32_t root, const Executor& executor) {
  if (roots_.size() > 1) {
    for (size_t i = 0; i < particles.size; ++i) {
      member_weights_[i] = particles.weights[i] * static_cast<float>(root_of_[i] == root);
    }
  }
  const GaussianPose moments = WeightedMoments(particles.poses(), member_weights_.data(), executor);
  return {root_weights_[root], moments.mean, moments.covariance};
}

Cluster Clustering::Heaviest(const Particles& particles, const Executor& executor) {
  return Summarize(particles,
                   std::ranges::max(roots_, {}, [&](uint32_t root) { return root_weights_[root]; }),
                   executor);
}

std::vector<Cluster> Clustering::Clusters(const Particles& particles, size_t max_count) {
  const size_t count = std::min(max_count, roots_.size());
  std::ranges::partial_sort(roots_, roots_.begin() + count, std::greater(),
                            [&](uint32_t root) { return root_weights_[root]; });
  std::vector<Cluster> clusters(count);
  for (size_t i = 0; i < count; ++i)
    clusters[i] = Summarize(particles, roots_[i], SerialExecutor());
  return clusters;
}

size_t Clustering::CountBins(std::span<const uint32_t> indices) {
  seen_headings_.assign(stacks_.size(), 0);
  for (const uint32_t i : indices) seen_headings_[StackOf(i)] |= uint64_t{1} << heading_of_[i];
  size_t count = 0;
  for (const uint64_t headings : std::span(seen_headings_).subspan(1)) count += CountBits(headings);
  return count;
}

}  // namespace fleetloc
