#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/executor.h"
#include "core/base/random.h"
#include "core/filter/clustering.h"
#include "core/filter/particles.h"
#include "core/filter/resampling.h"
#include "core/map/free_space.h"
#include "core/motion/motion_step.h"

namespace fleetloc {
namespace v1 {
class Options;
}

// What one update's measurements say about poses.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  // Adds each pose's log-likelihood to its entry in `log_likelihoods`, which is padded like the
  // poses. Called from several threads at once, for different poses.
  virtual void AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const = 0;

  // How many measurements that sums, each counted by its exponent.
  virtual double MeasurementCount() const = 0;
};

// What a filter works with. All of it outlives the calls that take it.
struct FilterContext {
  const v1::Options& options;
  const FreeSpace& free_space;
  const Executor& executor;
  // No search will bring back a place that the particles lose, and readings may be far apart. The
  // filter then keeps the most particles allowed, lets no single update starve them, and injects
  // only once the fit has collapsed.
  bool cautious = false;
  // Of the robot's filters, which share the particles.
  size_t filter_count = 1;
};

// How random poses get into the filter.
enum class Injection : uint8_t { kNone, kFixed, kAugmented };

// What the last correction found, before it resampled, and what it did.
struct FilterReport {
  Cluster heaviest;
  double log_evidence = 0;
  float effective_sample_size = 0;
  float injection_rate = 0;
  uint32_t distinct_particles = 0;
  bool resampled = false;
};

// The particle counts that the options allow. One that was set wins over the other's default.
// Several filters get even shares of the most, but none so few that it cannot hold its place.
struct CountRange {
  static CountRange From(const v1::Options& options, size_t filter_count = 1);
  static CountRange From(const FilterContext& context);

  size_t min = 0;
  size_t max = 0;
};

// Monte Carlo localization (Probabilistic Robotics, section 8.3), for any motion and any sensors.
// Noise is drawn by chunk of particles, so results do not depend on the number of threads.
class ParticleFilter {
 public:
  // All that carries over from one update to the next.
  struct State {
    Particles particles;
    LikelihoodAverages averages;
    uint32_t updates_since_resampling = 0;
    FilterReport report;
  };

  // `particles` must be normalized and not empty.
  explicit ParticleFilter(Particles particles);
  explicit ParticleFilter(State state) : state_(std::move(state)) {}

  void Predict(const MotionStep& step, Random random, const Executor& executor);

  // Weighs, estimates, and resamples if that is due. Fills `stages` if it is given.
  void Correct(const Likelihood& likelihood, Injection injection, const FilterContext& context,
               Random random, Stages* stages = nullptr);

  // Adds `offset` to every particle's x, y and yaw.
  void Displace(const Pose& offset);

  // Thins the particles if they are more than `max_count`, and frees the room for any more.
  void ShrinkTo(size_t max_count);

  const State& state() const { return state_; }
  const Particles& particles() const { return state_.particles; }
  const FilterReport& report() const { return state_.report; }
  // The heaviest cluster of the last correction.
  GaussianPose estimate() const { return {report().heaviest.mean, report().heaviest.covariance}; }
  size_t MemoryBytes() const {
    return kBytesPerParticle * std::max(most_particles_, particles().size);
  }

  // Two sets of five floats, and as much again for parents and bins.
  static constexpr size_t kBytesPerParticle = 80;

 private:
  void InjectFixed(const FilterContext& context, Random& random);
  // Returns the weighted mean of the likelihood per measurement if `averaged`.
  double Weigh(const Likelihood& likelihood, bool averaged, const Executor& executor);
  bool ResamplingIsDue(const FilterContext& context, double injection_rate) const;
  void DrawParents(size_t count, const FilterContext& context, Random random);
  size_t ChooseParents(double injection_rate, const FilterContext& context, const Random& random);
  void Resample(double injection_rate, const FilterContext& context, Random& random);

  State state_;
  // That the arrays have had to hold since they were last freed, before the present ones.
  size_t most_particles_ = 0;

  // Kept between updates only to spare allocations.
  struct Scratch {
    Particles next;
    Clustering clustering;
    std::vector<uint32_t> parents;
    std::vector<double> draws;
    std::vector<float> prior_log_weights;
    std::vector<double> chunk_sums;
  } scratch_;
};

}  // namespace fleetloc
