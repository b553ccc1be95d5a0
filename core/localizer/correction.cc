#include "core/localizer/correction.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/filter/importance.h"
#include "core/localizer/cloud_update.h"
#include "core/odometry/step_match.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// With fewer hits, a view may have been aligned by the wrong things, and does not narrow the
// belief.
constexpr double kTrustedHitShare = 0.15;
// For each place that a wide belief spreads over.
constexpr double kParticlesPerPlace = 100;
constexpr size_t kMostPeaks = 6;
// More than two views of one bare wall differ by.
constexpr double kClearEvidence = 3;
// A belief this long is not held by the walls in view, and is tried this far either way.
constexpr double kUnheldSigmaM = 0.04;
constexpr double kBesideM = 0.25;

bool IsSharp(const Covariance& covariance) {
  return LargestSigma(covariance) <= kSharpSigmaM &&
         covariance.yaw_yaw <= kSharpSigmaRad * kSharpSigmaRad;
}

size_t ParticleCountFor(const Covariance& covariance, const v1::Options& options) {
  const CountRange range = CountRange::From(options);
  return std::clamp<double>(kParticlesPerPlace * std::exp(LogPlaceCount(covariance)), range.min,
                            range.max);
}

Fit FitAt(const GaussianPose& pose, const CorrectionInput& input) {
  const DistanceField& walls = input.map.walls();
  return FitScan(walls, input.measurements.view().samples(), pose.mean,
                 ToleranceFor(pose.covariance, walls, input.filter.options));
}

void Score(Hypothesis& hypothesis, const CorrectionInput& input) {
  hypothesis.fit = FitAt(hypothesis.map_from_base, input);
  hypothesis.evidence = hypothesis.fit.evidence;
}

Alignment Align(const GaussianPose& prior, const Pose& start, const CorrectionInput& input) {
  return input.aligner.Align(input.map.walls(), input.measurements.view().patches(), prior, start);
}

// A parked robot keeps its pose and covariance, unless the scan shows that it was pushed.
void Adopt(const Alignment& aligned, const CorrectionInput& input, Hypothesis& hypothesis) {
  GaussianPose& pose = hypothesis.map_from_base;
  const GaussianPose predicted = pose;
  if (!input.parked || IsPushed(pose.mean, aligned.pose.mean)) pose = aligned.pose;
  Score(hypothesis, input);
  if (hypothesis.fit.hit < kTrustedHitShare) pose.covariance = predicted.covariance;

  // Alignment cannot see that beams pass through walls, so a long move needs the evidence too.
  if (Distance(pose.mean, predicted.mean) < kSharpSigmaM) return;
  if (const Fit unmoved = FitAt(predicted, input); unmoved.evidence > hypothesis.evidence) {
    pose = predicted;
    hypothesis.fit = unmoved;
    hypothesis.evidence = unmoved.evidence;
  }
}

Hypothesis ChildAt(const GaussianPose& pose, const Hypothesis& parent,
                   const CorrectionInput& input) {
  Hypothesis child{.floor = parent.floor,
                   .map_from_base = pose,
                   .log_prior = LogPriorOfChild(parent, pose, input.log_prior_of_place),
                   .other_lidar_evidence = parent.other_lidar_evidence};
  Score(child, input);
  return child;
}

// The two poses so far either way along the direction in which `spread` is widest.
std::array<Pose, 2> Beside(const Pose& pose, const Covariance& spread, double distance_m) {
  const Point step = Pose{.yaw_rad = LeastCertainDirection(spread)} * Point{distance_m, 0};
  return {Shifted(pose, {step.x_m, step.y_m, 0}), Shifted(pose, {-step.x_m, -step.y_m, 0})};
}

// What the view says for the parent's other places. Along a corridor that is as much as for the
// child, which then has nothing to its name.
double EvidenceBeside(const GaussianPose& child, const Covariance& parent,
                      const CorrectionInput& input) {
  double evidence = 0;
  for (const Pose& beside : Beside(child.mean, parent, 2 * kBesideM)) {
    evidence += FitAt({beside, child.covariance}, input).evidence / 2;
  }
  return std::max(evidence, kEvidenceOfUnfound);
}

// Door frames and gaps are too few points to hold an alignment, which then slides along the walls.
// The evidence sees them, so it may vouch for a child that is held at `start`.
Hypothesis ChildHeldAt(const Pose& start, const Hypothesis& parent, const CorrectionInput& input) {
  return ChildAt(Align({start, kPlace}, start, input).pose, parent, input);
}

Hypothesis ChildNear(const Pose& start, const Hypothesis& parent, const CorrectionInput& input) {
  Hypothesis child = ChildAt(Align(parent.map_from_base, start, input).pose, parent, input);
  if (IsSamePlace(child.map_from_base.mean, start)) return child;
  Hypothesis held = ChildHeldAt(start, parent, input);
  const auto beats = [&](double evidence) { return held.evidence > evidence + kClearEvidence; };
  return beats(child.evidence) &&
                 beats(EvidenceBeside(held.map_from_base, parent.map_from_base.covariance, input))
             ? held
             : child;
}

// Along a corridor the wheels can take a sharp belief out of alignment's reach.
void LookBeside(const CorrectionInput& input, Hypothesis& hypothesis) {
  const auto [mean, covariance] = hypothesis.map_from_base;
  if (LargestSigma(covariance) < kUnheldSigmaM || hypothesis.evidence > kClearEvidence) return;
  const double to_beat = hypothesis.evidence + kClearEvidence;
  for (const Pose& beside : Beside(mean, covariance, kBesideM)) {
    const Fit fit = FitAt({beside, covariance}, input);
    if (fit.evidence <= std::max(to_beat, hypothesis.evidence)) continue;
    hypothesis.map_from_base = Align({beside, kPlace}, beside, input).pose;
    Score(hypothesis, input);
  }
}

// Call it once, after Score.
ReflectorFix SightReflectors(const CorrectionInput& input, Hypothesis& hypothesis) {
  GaussianPose& pose = hypothesis.map_from_base;
  const ReflectorFix fix = input.measurements.reflectors().Fix(pose);
  if (!input.parked || IsPushed(pose.mean, fix.pose.mean)) pose = fix.pose;
  hypothesis.evidence += fix.evidence();
  return fix;
}

// Where more glints lie on landmarks than the `matches` that the parent has. One is enough inside a
// wide belief. It takes two to suggest that a sharp one has slipped, since one may be a vest.
std::vector<Hypothesis> ChildrenAtReflectors(Hypothesis parent, size_t matches,
                                             const CorrectionInput& input) {
  size_t least_matches = matches + 1;
  if (IsSharp(parent.map_from_base.covariance)) {
    // The walls hold the heading.
    const double yaw_variance = parent.map_from_base.covariance.yaw_yaw;
    parent = Slipped(std::move(parent));
    parent.map_from_base.covariance.yaw_yaw = yaw_variance;
    least_matches = std::max<size_t>(least_matches, 2);
  }
  std::vector<Hypothesis> children;
  for (const ReflectorFix& fix :
       input.measurements.reflectors().FixesWithin(parent.map_from_base, least_matches)) {
    children.push_back(ChildHeldAt(fix.pose.mean, parent, input));
  }
  return children;
}

// One hypothesis's part of an update.
class Corrector {
 public:
  Corrector(const CorrectionInput& input, const Random& random, Stages* stages)
      : input_(input), options_(input.filter.options), random_(random), stages_(stages) {}

  void Correct(Hypothesis& hypothesis) {
    if (input_.searchable && options_.refinement().enabled()) {
      hypothesis.cloud.reset();
      CorrectGaussian(hypothesis);
    } else {
      CorrectCloud(hypothesis);
    }
    if (aligned && input_.measurements.reflectors().size() > 0) CorrectByReflectors(hypothesis);
    const Markers& markers = input_.measurements.markers();
    const Pose& pose = hypothesis.map_from_base.mean;
    const double evidence =
        markers.SightingEvidence(pose) + (input_.past_gate ? markers.ZoneEvidence(pose) : 0);
    hypothesis.log_prior += evidence;
  }

  std::vector<Hypothesis> children;
  std::optional<FilterReport> report;
  std::optional<Alignment> aligned;
  ReflectorFix by_reflectors;

 private:
  WeighedDraws Draw(const GaussianPose& belief, const Likelihood& likelihood,
                    Stages* stages) const {
    return DrawAndWeigh(belief, ParticleCountFor(belief.covariance, options_), likelihood, random_,
                        input_.filter.executor, stages);
  }

  void CorrectGaussian(Hypothesis& hypothesis) {
    Measurements& measurements = input_.measurements;
    const bool has_view = measurements.view().usable();
    const bool weighs = input_.past_gate && (has_view || !measurements.markers().empty());
    GaussianPose& pose = hypothesis.map_from_base;
    const bool sharp = IsSharp(pose.covariance);

    std::vector<Pose> peaks;
    if (weighs) {
      measurements.SelectBeams();
      report.emplace();
      report->distinct_particles = report->effective_sample_size = CountRange::From(options_).min;
      if ((has_view && !sharp) || stages_ != nullptr) {
        const WeighedDraws draws = Draw(pose, measurements, stages_);
        peaks = Peaks(draws.particles, kMostPeaks);
        report->effective_sample_size = draws.summary.effective_sample_size;
        report->log_evidence = draws.summary.log_evidence;
        report->resampled = true;
      }
      if (!measurements.markers().empty()) {
        pose = Narrowed(pose, Draw(pose, measurements.markers(), nullptr));
      }
    }
    if (has_view) {
      aligned = Align(pose, pose.mean, input_);
      sharp ? Adopt(*aligned, input_, hypothesis) : Branch(*aligned, peaks, hypothesis);
      if (sharp && weighs) LookBeside(input_, hypothesis);
    }
    if (weighs && !report->resampled)
      report->log_evidence = measurements.LogLikelihoodAt(pose.mean);
    if (weighs && stages_ != nullptr) {
      stages_->resampled = SampleGaussian(pose, CountRange::From(options_).min, random_).Copy();
    }
  }

  // A view may fit several places of a wide belief, or a wrong one by chance. So each becomes a
  // child, and the parent stays until they have outdone it.
  void Branch(const Alignment& from_mean, std::span<const Pose> peaks, Hypothesis& parent) {
    const GaussianPose prior = parent.map_from_base;
    const Pose& nearest = from_mean.pose.mean;
    for (const Pose& peak : peaks) {
      if (IsSamePlace(peak, nearest)) continue;
      Hypothesis child = ChildNear(peak, parent, input_);
      if (!IsSamePlace(child.map_from_base.mean, nearest)) children.push_back(std::move(child));
    }
    const bool stays_wide = LargestSigma(from_mean.pose.covariance) >
                            std::min(0.5, 0.6 * LargestSigma(prior.covariance));
    const double beside = EvidenceBeside(from_mean.pose, prior.covariance, input_);
    Hypothesis child = ChildAt(from_mean.pose, parent, input_);
    if (stays_wide && DistanceSq(prior, nearest) < 4) {
      // Without particles, nothing has looked for places that fit as well.
      if (peaks.empty() || child.evidence < beside + kClearEvidence)
        return Adopt(from_mean, input_, parent);
      child = ChildHeldAt(nearest, parent, input_);
    }
    parent.fit = child.fit;
    parent.evidence = beside;
    children.push_back(std::move(child));
  }

  void CorrectByReflectors(Hypothesis& hypothesis) {
    by_reflectors = SightReflectors(input_, hypothesis);
    if (!hypothesis.cloud) {
      std::ranges::move(ChildrenAtReflectors(hypothesis, by_reflectors.matches, input_),
                        std::back_inserter(children));
    }
    for (Hypothesis& child : children) SightReflectors(input_, child);
  }

  void CorrectCloud(Hypothesis& hypothesis) {
    const bool weighed = UpdateCloud(*hypothesis.cloud, input_, random_, stages_);
    const ParticleFilter& filter = hypothesis.cloud->filter;
    if (weighed) report = filter.report();
    GaussianPose& pose = hypothesis.map_from_base;
    const bool has_view = input_.measurements.view().usable();
    const bool aligns = has_view && options_.refinement().enabled();

    const bool jumped = weighed && IsJump(pose.mean, filter.estimate().mean);
    if (weighed && (!aligns || jumped || !IsSharp(pose.covariance) ||
                    !input_.measurements.markers().empty())) {
      pose = filter.estimate();
    }
    if (!has_view) return;
    // The particles pick a place as a search does, and it has as much to prove.
    if (jumped || filter.report().heaviest.weight < 0.5) {
      hypothesis.log_prior = std::min(hypothesis.log_prior, input_.log_prior_of_place);
    }
    if (!aligns) return Score(hypothesis, input_);
    aligned = Align(pose, pose.mean, input_);
    Adopt(*aligned, input_, hypothesis);
  }

  const CorrectionInput& input_;
  const v1::Options& options_;
  Random random_;
  Stages* stages_;
};

}  // namespace

Correction Correct(Posterior posterior, std::span<const CorrectionInput> inputs,
                   const Random& random, Stages* stages) {
  Correction correction{std::move(posterior)};
  std::vector<Hypothesis>& all = correction.posterior.hypotheses;
  for (size_t i = 0, count = all.size(); i < count; ++i) {
    const CorrectionInput& input = inputs[all[i].floor];
    if (input.filter.executor.Interrupted()) break;
    // All floors get the same numbers, so that luck does not decide between two that are alike.
    Corrector corrector(input, random.Fork(RankOnFloor(all, i)), i == 0 ? stages : nullptr);
    corrector.Correct(all[i]);
    std::ranges::move(corrector.children, std::back_inserter(all));
    if (i > 0) continue;
    correction.floor = all[i].floor;
    correction.report = corrector.report;
    correction.aligned = corrector.aligned;
    correction.by_reflectors = corrector.by_reflectors;
  }
  return correction;
}

Posterior AdmitPlaces(Posterior posterior, std::span<const std::vector<Place>> places,
                      std::span<const CorrectionInput> inputs, size_t max_count) {
  // On each floor. Each costs another alignment of every place that it holds.
  constexpr size_t kMostParents = 3;
  std::vector<Hypothesis>& all = posterior.hypotheses;
  for (size_t i = 0, count = all.size(); i < count; ++i) {
    const GaussianPose wide = all[i].map_from_base;
    const size_t floor = all[i].floor;
    if (all[i].cloud || LargestSigma(wide.covariance) < 0.5 ||
        RankOnFloor(all, i) >= kMostParents) {
      continue;
    }
    for (const Place& place : places[floor]) {
      const Pose& start = place.map_from_base.mean;
      if (!Covers(wide, start)) continue;
      all.push_back(ChildNear(start, all[i], inputs[floor]));
      SightReflectors(inputs[floor], all.back());
    }
  }
  std::vector<Hypothesis> found;
  for (size_t floor = 0; floor < places.size(); ++floor) {
    for (const Place& place : places[floor]) {
      found.push_back({.floor = floor,
                       .map_from_base = place.map_from_base,
                       .evidence = place.fit.evidence,
                       .fit = place.fit});
      SightReflectors(inputs[floor], found.back());
    }
  }
  return Admit(std::move(posterior), std::move(found), max_count,
               inputs.front().log_prior_of_place);
}

HitTolerance ToleranceFor(const Covariance& covariance, const DistanceField& walls,
                          const v1::Options& options) {
  HitTolerance tolerance = AlignedTolerance(walls);
  if (options.refinement().enabled()) return tolerance;
  // The particles' mean is only as good as their spread. Beyond these caps everything would hit.
  tolerance.constant_m += std::min(LargestSigma(covariance), 0.25);
  tolerance.per_m += std::min(std::sqrt(covariance.yaw_yaw), 0.03);
  return tolerance;
}

}  // namespace fleetloc
