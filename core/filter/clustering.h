#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/executor.h"
#include "core/filter/particles.h"

namespace fleetloc {

// One place where the robot may be.
struct Cluster {
  double weight = 0;
  Pose mean;
  Covariance covariance;
  // Which of a localizer's maps it is on.
  size_t floor = 0;
};

// Groups particles into clusters: it drops them into bins and joins the occupied bins that touch,
// also across plus and minus pi. Particles with under a hundredth of the average weight are left
// out, or dead ones would bridge places that the belief has told apart.
//
// Reuse one to spare the allocations.
class Clustering {
 public:
  // The calls below are about these particles, which must be normalized and stay unchanged.
  void Assign(const Particles& particles, const Executor& executor = SerialExecutor());

  // At most `max_count`, heaviest first. Each takes a pass over the particles.
  std::vector<Cluster> Clusters(const Particles& particles, size_t max_count);
  Cluster Heaviest(const Particles& particles, const Executor& executor = SerialExecutor());

  // How many bins the particles with these indices occupy.
  size_t CountBins(std::span<const uint32_t> indices);

 private:
  // The bins above one square of floor, a bit for each heading.
  struct Stack {
    uint32_t square = 0;
    uint32_t slot = 0;
    uint32_t first_arc = 0;
    uint64_t headings = 0;
    // The first bit of each arc.
    uint64_t arc_starts = 0;

    // The last arc that starts at or before `heading`.
    uint32_t ArcAt(uint32_t heading) const;
  };

  uint32_t& SlotOf(uint32_t square);
  uint32_t StackOf(size_t particle) const { return stack_of_[proxy_of_[particle]]; }
  std::span<const uint32_t> ChooseProxies(size_t first, size_t count);
  void FillStacks(const Particles& particles, const Executor& executor);
  void SplitIntoArcs();
  void JoinArcs();
  void JoinNeighbours(std::span<const Stack> stacks);
  uint64_t BinsThatMeet(const Stack& stack, const Stack& other);
  void Join(uint32_t a, uint32_t b);
  uint32_t Root(uint32_t arc);
  void WeighClusters(const Particles& particles);
  Cluster Summarize(const Particles& particles, uint32_t root, const Executor& executor);

  // Open addressing from square to stack, plus one; zero is empty.
  std::vector<uint32_t> slots_;
  uint32_t slots_per_row_ = 0;
  // The first is that of the particles left out.
  std::vector<Stack> stacks_;
  // An arc is a run of occupied bins in one stack, and a node of the union-find forest.
  std::vector<uint32_t> arc_parents_;
  std::vector<double> root_weights_;
  std::vector<uint32_t> roots_;
  std::vector<uint64_t> seen_headings_;

  // The particles that stand for the others in their bin. Each chunk's begin at its own index.
  std::vector<uint32_t> proxies_;
  // For each particle.
  std::vector<uint32_t> proxy_of_;
  // A proxy's stack, and any other particle's square.
  std::vector<uint32_t> stack_of_;
  std::vector<uint32_t> heading_of_;
  std::vector<uint32_t> root_of_;
  std::vector<float> member_weights_;
};

}  // namespace fleetloc
