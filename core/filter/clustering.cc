#include "core/filter/clustering.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/base/lanes.h"
#include "core/filter/weights.h"

namespace fleetloc {
namespace {

constexpr float kNegligibleShare = 0.01F;
constexpr uint32_t kNoRoot = ~0U;

// The headings and their neighbours around the circle.
uint64_t Widened(uint64_t headings) {
  constexpr int kLast = kHeadingBins - 1;
  return headings | headings << 1 | headings >> 1 | headings >> kLast | (headings & 1) << kLast;
}

uint32_t SquareBeside(uint32_t square, int columns, int rows) {
  return ((square >> 16) + rows) << 16 | ((square + columns) & 0xFFFF);
}

}  // namespace

void Clustering::Assign(const Particles& particles) {
  FillStacks(particles);
  SplitIntoArcs();
  JoinNeighbours();
  WeighClusters(particles);
}

uint32_t& Clustering::SlotOf(uint32_t square) {
  uint32_t slot = square * 0x9E3779B1 >> slot_shift_;
  while (slots_[slot] != 0 && stacks_[slots_[slot] - 1].square != square) {
    slot = (slot + 1) & (slots_.size() - 1);
  }
  return slots_[slot];
}

void Clustering::FillStacks(const Particles& particles) {
  for (const Stack& stack : stacks_) slots_[stack.slot] = 0;
  stacks_.clear();
  slots_.resize(std::bit_ceil(2 * particles.size + 2));
  slot_shift_ = 32 - std::countr_zero(slots_.size());
  const auto stack_at = [&](uint32_t square) {
    uint32_t& slot = SlotOf(square);
    if (slot == 0) {
      stacks_.push_back({.square = square, .slot = static_cast<uint32_t>(&slot - slots_.data())});
      slot = stacks_.size();
    }
    return slot - 1;
  };
  stack_at(kNoSquare);

  stack_of_.resize(PaddedSize(particles.size));
  heading_of_.resize(stack_of_.size());
  member_weights_.resize(stack_of_.size());
  ComputeBins(particles.poses(), particles.weights.data(), kNegligibleShare / particles.size,
              stack_of_.data(), heading_of_.data(), member_weights_.data());
  for (size_t i = 0; i < particles.size; ++i) {
    stack_of_[i] = stack_at(stack_of_[i]);
    stacks_[stack_of_[i]].headings |= uint64_t{1} << heading_of_[i];
  }
  stacks_[0].headings = 0;
}

void Clustering::SplitIntoArcs() {
  arcs_.clear();
  for (Stack& stack : stacks_) {
    stack.first_arc = arcs_.size();
    for (uint64_t left = stack.headings; left != 0;) {
      // Adding the lowest bit carries through the lowest run of bits.
      const uint64_t arc = left & ~(left + (left & -left));
      arcs_.push_back({.headings = arc, .parent = static_cast<uint32_t>(arcs_.size())});
      left ^= arc;
    }
    stack.end_arc = arcs_.size();
    if ((stack.headings & stack.headings >> (kHeadingBins - 1)) != 0) {
      arcs_.back().parent = stack.first_arc;
    }
  }
}

uint32_t Clustering::Root(uint32_t arc) {
  while (arcs_[arc].parent != arc) arc = arcs_[arc].parent = arcs_[arcs_[arc].parent].parent;
  return arc;
}

void Clustering::JoinNeighbours() {
  // The other four neighbours look this way.
  constexpr int kNeighbours[4][2] = {{1, 0}, {-1, 1}, {0, 1}, {1, 1}};
  for (const Stack& stack : stacks_) {
    for (const auto& [columns, rows] : kNeighbours) {
      const uint32_t slot = SlotOf(SquareBeside(stack.square, columns, rows));
      if (slot == 0) continue;
      const Stack& other = stacks_[slot - 1];
      if ((Widened(stack.headings) & other.headings) == 0) continue;
      for (uint32_t a = stack.first_arc; a < stack.end_arc; ++a) {
        const uint64_t reach = Widened(arcs_[a].headings) & other.headings;
        for (uint32_t b = other.first_arc; reach != 0 && b < other.end_arc; ++b) {
          if ((reach & arcs_[b].headings) != 0) arcs_[Root(b)].parent = Root(a);
        }
      }
    }
  }
  roots_.clear();
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    arcs_[arc].parent = Root(arc);
    if (arcs_[arc].parent == arc) roots_.push_back(arc);
  }
}

void Clustering::WeighClusters(const Particles& particles) {
  if (roots_.size() == 1) {
    arcs_[roots_[0]].weight = 1;
    return;
  }
  root_of_.resize(particles.size);
  double total = 0;
  for (size_t i = 0; i < particles.size; ++i) {
    root_of_[i] = kNoRoot;
    if (stack_of_[i] == 0) continue;
    uint32_t arc = stacks_[stack_of_[i]].first_arc;
    while ((arcs_[arc].headings >> heading_of_[i] & 1) == 0) ++arc;
    root_of_[i] = arcs_[arc].parent;
    arcs_[root_of_[i]].weight += particles.weights[i];
    total += particles.weights[i];
  }
  for (const uint32_t root : roots_) arcs_[root].weight /= total;
}

Cluster Clustering::Summarize(const Particles& particles, uint32_t root) {
  if (roots_.size() > 1) {
    for (size_t i = 0; i < particles.size; ++i) {
      member_weights_[i] = particles.weights[i] * static_cast<float>(root_of_[i] == root);
    }
  }
  const GaussianPose moments = WeightedMoments(particles.poses(), member_weights_.data());
  return {arcs_[root].weight, moments.mean, moments.covariance};
}

Cluster Clustering::Heaviest(const Particles& particles) {
  return Summarize(particles,
                   std::ranges::max(roots_, {}, [&](uint32_t root) { return arcs_[root].weight; }));
}

std::vector<Cluster> Clustering::Clusters(const Particles& particles, size_t max_count) {
  const size_t count = std::min(max_count, roots_.size());
  std::ranges::partial_sort(roots_, roots_.begin() + count, std::greater(),
                            [&](uint32_t root) { return arcs_[root].weight; });
  std::vector<Cluster> clusters(count);
  for (size_t i = 0; i < count; ++i) clusters[i] = Summarize(particles, roots_[i]);
  return clusters;
}

size_t Clustering::CountBins(std::span<const uint32_t> indices) {
  seen_headings_.assign(stacks_.size(), 0);
  for (const uint32_t i : indices) seen_headings_[stack_of_[i]] |= uint64_t{1} << heading_of_[i];
  size_t count = 0;
  for (const uint64_t headings : std::span(seen_headings_).subspan(1))
    count += std::popcount(headings);
  return count;
}

}  // namespace fleetloc
