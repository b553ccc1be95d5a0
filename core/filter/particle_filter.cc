#include "core/filter/particle_filter.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "core/base/lanes.h"
#include "core/filter/chunks.h"
#include "core/filter/weights.h"
#include "core/motion/sampling.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

constexpr size_t kChunk = MotionDraws::kCapacity;
// Floats resolve 2 micrometres this far from the origin.
constexpr double kRecentreBeyondM = 16;
// A kidnap takes the likelihood below this share of its usual value. A biased sensor does not, and
// random poses that happen to suit its bias would pull the estimate away.
constexpr double kCollapsedFit = 0.1;

// Halves the exponent of the likelihood just applied until enough particles count. A sharp reading
// after a long blind drive would otherwise leave a lucky few, all of them at one of several places.
void SoftenUntilDiverse(std::span<const float> prior_log_weights, Particles& particles,
                        WeightSummary& summary) {
  constexpr double kLeastEffectiveShare = 0.05;
  constexpr int kMaxHalvings = 6;
  for (int n = 0;
       n < kMaxHalvings && summary.effective_sample_size < kLeastEffectiveShare * particles.size;
       ++n) {
    for (size_t i = 0; i < particles.size; ++i) {
      particles.log_weights[i] = (particles.log_weights[i] + prior_log_weights[i]) / 2;
    }
    summary.effective_sample_size = Normalize(particles).effective_sample_size;
  }
}

}  // namespace

CountRange CountRange::From(const FilterContext& context) {
  const CountRange range = From(context.options, context.filter_count);
  const bool adaptive = !context.cautious || context.options.particles().has_min_count();
  return {adaptive ? range.min : range.max, range.max};
}

CountRange CountRange::From(const v1::Options& options, size_t filter_count) {
  constexpr size_t kLeastShare = 128;
  const v1::ParticleOptions& counts = options.particles();
  const size_t max = counts.has_max_count() ? counts.max_count()
                                            : std::max(counts.min_count(), counts.max_count());
  const size_t min = std::min<size_t>(counts.min_count(), max);
  const size_t share =
      std::max(max / std::max<size_t>(filter_count, 1), std::min(min, kLeastShare));
  return {std::min(min, share), share};
}

ParticleFilter::ParticleFilter(Particles particles) : state_{.particles = std::move(particles)} {
  // Not the scratch one, which would double the memory of a robot that has yet to send a scan.
  Clustering clustering;
  clustering.Assign(state_.particles);
  state_.report = {.heaviest = clustering.Heaviest(state_.particles),
                   .effective_sample_size = static_cast<float>(state_.particles.size),
                   .distinct_particles = static_cast<uint32_t>(state_.particles.size)};
}

void ParticleFilter::Predict(const MotionStep& step, Random random, const Executor& executor) {
  const MutablePoseSpan poses = state_.particles.mutable_poses();
  ForEachChunk(poses.size, kChunk, executor, [&](int chunk, size_t first, size_t count) {
    MotionDraws draws;
    DrawNoise(step.shape, random.Fork(chunk), count, draws);
    ApplyMotion(step, draws, poses.Slice(first, count));
  });
}

void ParticleFilter::Correct(const Likelihood& likelihood, Injection injection,
                             const FilterContext& context, Random random, Stages* stages) {
  Particles& particles = state_.particles;
  FilterReport& report = state_.report;
  const v1::RecoveryOptions& recovery = context.options.recovery();
  const bool augmented = injection == Injection::kAugmented;

  if (injection == Injection::kFixed) InjectFixed(context, random);
  if (stages != nullptr) stages->predicted = particles.Copy();

  if (context.cautious) scratch_.prior_log_weights = particles.log_weights;
  const double average = Weigh(likelihood, augmented, context.executor);
  WeightSummary summary = Normalize(particles, context.executor);
  if (context.cautious) SoftenUntilDiverse(scratch_.prior_log_weights, particles, summary);
  if (augmented) state_.averages.Add(average, recovery.alpha_slow(), recovery.alpha_fast());
  if (stages != nullptr) stages->weighted = particles.Copy();

  // Resampling only adds noise, and what it injects is no part of the belief, so estimate first.
  scratch_.clustering.Assign(particles, context.executor);
  report.heaviest = scratch_.clustering.Heaviest(particles, context.executor);
  report.log_evidence = summary.log_evidence;
  report.effective_sample_size = summary.effective_sample_size;

  const bool misfits = !context.cautious || average < kCollapsedFit * state_.averages.slow;
  const double injection_rate = augmented && misfits ? state_.averages.InjectionRate() : 0;
  ++state_.updates_since_resampling;
  report.resampled = ResamplingIsDue(context, injection_rate);
  report.injection_rate =
      injection == Injection::kFixed ? recovery.fraction() : report.resampled * injection_rate;
  if (report.resampled) Resample(injection_rate, context, random);
  if (stages != nullptr) stages->resampled = particles.Copy();

  if (Distance(particles.origin, report.heaviest.mean.position()) > kRecentreBeyondM) {
    particles.MoveOrigin(report.heaviest.mean.position());
  }
}

// In every update, because a belief that is wrong all over has even weights and never resamples.
void ParticleFilter::InjectFixed(const FilterContext& context, Random& random) {
  Particles& particles = state_.particles;
  const size_t count = std::lround(context.options.recovery().fraction() * particles.size);
  const double offset = random.Uniform();
  for (size_t k = 0; k < count; ++k) {
    const size_t i = std::min<size_t>((k + offset) * particles.size / count, particles.size - 1);
    particles.Set(i, context.free_space.Sample(random));
    particles.weights[i] = 1.0F / particles.size;
    particles.log_weights[i] = std::log(particles.weights[i]);
  }
}

double ParticleFilter::Weigh(const Likelihood& likelihood, bool averaged,
                             const Executor& executor) {
  Particles& particles = state_.particles;
  scratch_.chunk_sums.assign(ChunkCount(particles.size, kChunk), 0);
  ForEachChunk(particles.size, kChunk, executor, [&](int chunk, size_t first, size_t count) {
    if (executor.Interrupted()) return;
    float log_likelihoods[kChunk] = {};
    likelihood.AddLogLikelihoods(particles.poses().Slice(first, count), log_likelihoods);
    for (size_t i = 0; i < count; ++i) particles.log_weights[first + i] += log_likelihoods[i];
    if (!averaged) return;
    // Per measurement, or the average would swing with the number of usable beams.
    scratch_.chunk_sums[chunk] = WeightedSumOfExp(&particles.weights[first], log_likelihoods,
                                                  1 / likelihood.MeasurementCount(), count);
  });
  return std::accumulate(scratch_.chunk_sums.begin(), scratch_.chunk_sums.end(), 0.0);
}

bool ParticleFilter::ResamplingIsDue(const FilterContext& context, double injection_rate) const {
  const v1::ResamplingOptions& resampling = context.options.resampling();
  if (resampling.method() == v1::ResamplingOptions::METHOD_NEVER) return false;
  const size_t size = state_.particles.size;
  const CountRange allowed = CountRange::From(context);
  if (injection_rate * size >= 1 || size < allowed.min || size > allowed.max) return true;
  if (resampling.interval() > 0) return state_.updates_since_resampling >= resampling.interval();
  return state_.report.effective_sample_size < resampling.ess_fraction() * size;
}

void ParticleFilter::DrawParents(size_t count, const FilterContext& context, Random random) {
  const std::span weights(state_.particles.weights.data(), state_.particles.size);
  scratch_.parents.resize(count);
  if (context.options.resampling().method() == v1::ResamplingOptions::METHOD_MULTINOMIAL) {
    scratch_.draws.resize(count);
    for (double& draw : scratch_.draws) draw = random.Uniform();
    // In order, like the comb's, so that copies of one parent lie side by side.
    std::ranges::sort(scratch_.draws);
    ResampleMultinomial(weights, scratch_.draws, scratch_.parents);
  } else {
    ResampleSystematic(weights, random.Uniform(), scratch_.parents, context.executor);
  }
}

// KLD-sampling: draws ever more parents until they are enough for the bins that they fill. Returns
// how many random poses go with them, each of which will fill a bin of its own.
size_t ParticleFilter::ChooseParents(double injection_rate, const FilterContext& context,
                                     const Random& random) {
  const CountRange allowed = CountRange::From(context);
  const v1::Options& options = context.options;
  for (size_t count = allowed.min;;) {
    const size_t injected = injection_rate * count;
    DrawParents(count - injected, context, random);
    if (count == allowed.max) return injected;
    const size_t needed =
        KldBound(scratch_.clustering.CountBins(scratch_.parents) + injected,
                 options.particles().kld_error(), options.particles().kld_quantile());
    if (needed <= count) return injected;
    count = std::min(std::max(needed, count + count / 8), allowed.max);
  }
}

void ParticleFilter::Resample(double injection_rate, const FilterContext& context, Random& random) {
  const size_t injected = ChooseParents(injection_rate, context, Random(random.Bits()));
  const std::vector<uint32_t>& parents = scratch_.parents;
  const Particles& old = state_.particles;
  Particles& next = scratch_.next;
  next.origin = old.origin;
  next.Resize(parents.size() + injected, context.executor);
  std::atomic<uint32_t> distinct = injected;
  ForEachChunk(parents.size(), kLongChunk, context.executor,
               [&](int /*chunk*/, size_t first, size_t count) {
                 for (size_t i = first; i < first + count; ++i) {
                   next.x_m[i] = old.x_m[parents[i]];
                   next.y_m[i] = old.y_m[parents[i]];
                   next.yaw_rad[i] = old.yaw_rad[parents[i]];
                 }
                 uint32_t firstborn = first == 0;
                 for (size_t i = first + firstborn; i < first + count; ++i) {
                   firstborn += parents[i] != parents[i - 1];
                 }
                 distinct += firstborn;
               });
  for (size_t i = parents.size(); i < next.size; ++i) {
    next.Set(i, context.free_space.Sample(random));
  }

  state_.report.distinct_particles = distinct;
  state_.updates_since_resampling = 0;
  std::swap(state_.particles, next);
  most_particles_ = std::max(most_particles_, next.size);

  // A robot that has found itself should not hold on to the memory of its search.
  if (most_particles_ > 4 * PaddedSize(state_.particles.size)) ShrinkTo(state_.particles.size);

  const v1::ResamplingOptions& resampling = context.options.resampling();
  if (resampling.roughening_m() > 0 || resampling.roughening_rad() > 0) {
    Predict(JitterStep(resampling.roughening_m(), resampling.roughening_rad()),
            Random(random.Bits()), context.executor);
  }
}

void ParticleFilter::Displace(const Pose& offset) {
  Particles& particles = state_.particles;
  particles.origin = {particles.origin.x_m + offset.x_m, particles.origin.y_m + offset.y_m};
  for (float& yaw_rad : particles.yaw_rad) yaw_rad = WrapAngle(yaw_rad + offset.yaw_rad);
  state_.report.heaviest.mean = Shifted(state_.report.heaviest.mean, offset);
}

void ParticleFilter::ShrinkTo(size_t max_count) {
  Particles& particles = state_.particles;
  if (std::max(most_particles_, particles.size) <= max_count) return;
  scratch_ = {};
  most_particles_ = 0;
  // A copy has no spare room.
  particles = particles.size > max_count ? Particles(Thin(particles.Copy(), max_count))
                                         : Particles(particles);
}

}  // namespace fleetloc
