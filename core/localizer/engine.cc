#include "core/localizer/engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/localizer/priors.h"
#include "core/localizer/reporting.h"

namespace fleetloc {
namespace {

// A kidnap this likely is worth a look at once.
constexpr double kPlausibleKidnap = 1e-3;
// Recent scans that speak less than this against a kidnap cannot vouch for the step either.
constexpr double kWeakWitnessLogRatio = -8;
// A restart of the odometry hides about as much as this long without scans.
constexpr double kRestartHidesS = 2;

// The motion between searches that change nothing. Each scan counts as a little, so that a parked
// robot tries again too.
constexpr double kFirstSearchInterval = 0.3;
constexpr double kLongestSearchInterval = 1.5;
constexpr double kSearchWaitPerScan = 0.01;

// The poses that reflectors add to a search.
constexpr size_t kMostReflectorPoses = 50;

}  // namespace

Engine::Engine(const MapTables& map, v1::Options options, const Executor& executor,
               LocalizerState state)
    : map_(map),
      options_(std::move(options)),
      executor_(executor),
      state_(std::move(state)),
      measurements_(map_, options_) {
  measurements_.Configure(executor_);
  TrimHypotheses();
  Report();
}

void Engine::Track(const Observation& observation, Stages* stages) {
  const Sensed sensed = Sense(observation);
  PrepareHypotheses(sensed);
  Posterior& posterior = state_.posterior;

  posterior = Predict(std::move(posterior), sensed.motion.moved, sensed.motion.novelty);
  posterior = AllowForKidnap(std::move(posterior), sensed.kidnap_probability);
  const CorrectionInput input = InputFor(sensed, PassGate(sensed));
  Correction correction = Correct(std::move(posterior), input, NextRandom(), stages);
  posterior = FavourNarrowed(std::move(correction.posterior));
  if (sensed.kidnap_probability > kPlausibleKidnap) {
    posterior = CreditForesight(std::move(posterior));
    state_.sure = false;
  }
  if (correction.report && sensed.witnessed && IsSearchable() &&
      sensed.motion.kidnap_log_ratio > kWeakWitnessLogRatio) {
    posterior = AllowForSlip(std::move(posterior));
  }
  posterior = Settle(std::move(posterior), MaxHypotheses(), PlacePrior());

  LearnFrom(correction, sensed);
  state_.health.Observe({posterior, measurements_, sensed.wheels, sweeps_,
                         state_.odometry.wheel_check, !observation.scans.empty(), state_.has_lidar,
                         sensed.in_open, sensed.kidnap_probability});
  state_.estimate.diagnostics.searched = needs_search_ = SearchIsDue(sensed);
  if (!needs_search_) Report();
}

bool Engine::Search() {
  const View& view = measurements_.view();
  const auto admit_from = [&](const std::optional<Region>& region) {
    const std::vector<Pose> by_reflectors =
        measurements_.reflectors().PosesIn(region, kMostReflectorPoses, executor_);
    const std::vector<Place> places =
        FindPlaces(map_.walls(), map_.SearchGridFor(view.samples()),
                   {view, region, options_.recovery().search_budget(), executor_, by_reflectors});
    if (executor_.Interrupted()) return false;
    const CorrectionInput input = InputFor({}, false);
    state_.posterior = AdmitPlaces(std::move(state_.posterior), places, input);
    return true;
  };
  if (!admit_from(state_.region)) return false;
  // A region says where to look first.
  const bool nothing_fits = std::ranges::none_of(
      state_.posterior.hypotheses, [](const Hypothesis& each) { return each.evidence > -1; });
  if (state_.region && nothing_fits) {
    state_.region.reset();
    state_.health.findings.Raise(Finding::Kind::kGivenPoseContradicted);
    if (!admit_from(std::nullopt)) return false;
  }
  TrimHypotheses();
  SearchPace& pace = state_.pace;
  pace.wait = pace.interval =
      std::clamp(2 * pace.interval, kFirstSearchInterval, kLongestSearchInterval);
  needs_search_ = false;
  Report();
  return true;
}

void Engine::SkipSearch() {
  state_.estimate.diagnostics.searched = needs_search_ = false;
  Report();
}

Engine::Sensed Engine::Sense(const Observation& observation) {
  Sensed sensed{state_.odometer.Advance(observation, options_.motion().max_speed_m_s())};
  const Movement& wheels = sensed.wheels;
  ScanOdometry& odometry = state_.odometry;
  const bool refines = options_.refinement().enabled();

  odometry.lidars.Screen(observation.scans, wheels, odometry.calibration, sweeps_);
  for (size_t i = 0; i < sweeps_.parts.size(); ++i) {
    const Pose offset =
        odometry.mount_check.Enter(sweeps_.lidars[i], sweeps_.scans[i].mount.planar());
    Pose& base_from_taken = sweeps_.parts[i].base_from_taken;
    base_from_taken = refines ? base_from_taken * offset : Pose{};
  }
  Twist velocity = wheels.velocity;
  if (odometry.wheel_check.overruled) {
    velocity = odometry.wheel_check.Velocity();
    velocity.turn_rad_s = wheels.velocity.turn_rad_s;
  }
  measurements_.Assign(
      observation, sweeps_, velocity,
      {.wall_depth_m = state_.wall_depth.depth_m, .crowding = state_.health.Crowding()});
  measurements_.AssignReflectors(sweeps_, odometry.lidars, state_.reflector_depth);
  const View& view = measurements_.view();
  state_.has_lidar |= view.usable();

  Continuity& continuity = odometry.continuity;
  if (state_.has_lidar) continuity.unwatched_s += wheels.elapsed_s;
  if (wheels.source == Movement::Source::kJumped) continuity.unwatched_s += kRestartHidesS;
  const bool shows_surfaces = odometry.lidars.ShowSurfaces();
  sensed.witnessed = refines && state_.has_lidar && shows_surfaces;
  sensed.motion = sensed.witnessed ? odometry.Advance(wheels, sweeps_, view, options_.motion())
                                   : WheelMotion(wheels, shows_surfaces, options_.motion());

  const Posterior& posterior = state_.posterior;
  const std::optional<Pose> predicted =
      posterior.empty()
          ? std::nullopt
          : std::optional(posterior.leader().map_from_base.mean * sensed.motion.moved.mean);
  if (!view.usable()) {
    sensed.motion.novelty = 0;
    sensed.in_open =
        predicted && !sweeps_.scans.empty() && measurements_.ExpectsNoReturns(*predicted);
    if (sensed.in_open && state_.checked) continuity.unwatched_s = continuity.last_count = 0;
  }
  if (view.usable() || measurements_.markers().has_sightings()) {
    sensed.kidnap_probability = continuity.TakeKidnapProbability(sensed.motion.kidnap_log_ratio);
  }

  Estimate& estimate = state_.estimate;
  estimate.stamp_s = observation.stamp_s;
  estimate.diagnostics.odometry_jumped = wheels.source == Movement::Source::kJumped;
  if (auto& pose = estimate.map_from_base) pose = *pose * sensed.motion.moved.mean;
  if (auto& given = state_.given) given = *given * sensed.motion.moved;
  if (auto& region = state_.region) region = Grown(*region, sensed.motion.moved.mean);
  return sensed;
}

void Engine::TrimHypotheses() {
  std::vector<Hypothesis>& hypotheses = state_.posterior.hypotheses;
  if (hypotheses.size() > MaxHypotheses()) {
    hypotheses.erase(hypotheses.begin() + MaxHypotheses(), hypotheses.end());
  }
  const size_t share = CountRange::From(options_, hypotheses.size()).max;
  for (Hypothesis& hypothesis : hypotheses) {
    if (hypothesis.cloud) hypothesis.cloud->filter.ShrinkTo(share);
  }
}

void Engine::PrepareHypotheses(const Sensed& sensed) {
  std::vector<Hypothesis>& hypotheses = state_.posterior.hypotheses;
  const bool has_view = measurements_.view().usable();
  if (hypotheses.empty() && !IsSearchable() && (has_view || !measurements_.markers().empty())) {
    hypotheses.push_back(ScatteredHypothesis(map_.free_space(), std::exchange(state_.region, {}),
                                             options_, NextRandom()));
  }
  const bool carried_by_particles = !IsSearchable() || !options_.refinement().enabled();
  // A search does better than the heaviest of several clusters.
  std::erase_if(hypotheses, [&](const Hypothesis& hypothesis) {
    return !carried_by_particles && hypothesis.cloud && !state_.posterior.found_before;
  });
  TrimHypotheses();
  const bool lidar_changed = has_view && sweeps_.lidars.front() != state_.last_lidar;
  for (Hypothesis& hypothesis : hypotheses) {
    if (carried_by_particles && !hypothesis.cloud) {
      const CountRange counts = CountRange::From(options_, hypotheses.size());
      const size_t count = hypotheses.size() == 1 ? counts.max : counts.min;
      Random random = NextRandom();
      hypothesis.cloud = {ParticleFilter(SampleGaussian(hypothesis.map_from_base, count, random))};
    }
    if (lidar_changed) hypothesis.other_lidar_evidence = hypothesis.evidence;
    if (sensed.kidnap_probability > 10 * kPlausibleKidnap) hypothesis.other_lidar_evidence.reset();
  }
  if (!has_view) return;
  state_.last_lidar = sweeps_.lidars.front();
  state_.timed_scans =
      sweeps_.scans.front().time_increment_s != 0 || sweeps_.scans.front().deskewed;
}

// Weighing the same view again and again would make particles certain for no reason. Sightings are
// too rare to drop, so any motion lets them through.
bool Engine::PassGate(const Sensed& sensed) {
  const v1::MotionOptions& motion = options_.motion();
  const Pose ungated = state_.ungated * sensed.wheels.moved;
  const Markers& markers = measurements_.markers();
  const bool refines = state_.has_lidar && options_.refinement().enabled();
  const bool passed = !state_.checked || sensed.wheels.source == Movement::Source::kJumped ||
                      Distance(Pose{}, ungated) >= motion.update_min_distance_m() ||
                      std::abs(ungated.yaw_rad) >= motion.update_min_turn_rad() ||
                      (markers.has_sightings() && Extent(ungated) > 0.001) ||
                      (refines && sensed.kidnap_probability > kPlausibleKidnap);
  state_.ungated = refines ? state_.ungated * sensed.motion.moved.mean : ungated;
  return passed;
}

void Engine::LearnFrom(const Correction& correction, const Sensed& sensed) {
  Diagnostics& diagnostics = state_.estimate.diagnostics;
  diagnostics.filter_updated = correction.report.has_value();
  if (const std::optional<FilterReport>& report = correction.report) {
    state_.checked = true;
    state_.ungated = {};
    diagnostics.effective_sample_size = report->effective_sample_size;
    diagnostics.distinct_particles = report->distinct_particles;
    diagnostics.log_evidence = report->log_evidence;
    diagnostics.injection_rate = report->injection_rate;
    diagnostics.resampled = report->resampled;
  }
  if (!measurements_.view().usable()) return;
  state_.checked = true;
  if (state_.posterior.empty()) return;

  if (!sensed.witnessed) {
    // No recent scans are kept, so a sudden drop in the fit stands in for a break in them.
    Continuity& continuity = state_.odometry.continuity;
    const double log_ratio = continuity.Weigh(
        {state_.posterior.leader().fit.hit, measurements_.view().IndependentCount()});
    state_.posterior =
        AllowForKidnap(std::move(state_.posterior), continuity.TakeKidnapProbability(log_ratio));
  } else if (const std::optional<Alignment>& aligned = correction.aligned) {
    if (state_.estimate.state == State::kTracking && !sensed.motion.parked) {
      if (map_.walls().drawn()) state_.wall_depth.Learn(aligned->overshoot_m);
      state_.reflector_depth.Learn(correction.by_reflectors, aligned->prior_share);
    }
    if (state_.odometry.mount_check.HasSeveralLidars()) CompareLidars(*aligned);
  }
}

void Engine::CompareLidars(const Alignment& of_view) {
  // The view's own alignment reaches only as far as a pose drifts, and not a lidar that is askew.
  const bool reuses = sweeps_.lidars.size() == 1 && state_.odometry.mount_check.settled() &&
                      of_view.agreement >= MountCheck::kLeastAgreement;
  for (size_t part = 0; part < sweeps_.lidars.size(); ++part) {
    const Alignment alone = reuses ? of_view
                                   : aligner_.AlignPart(map_.walls(), measurements_.view(), part,
                                                        {of_view.pose.mean, kPlace});
    state_.odometry.CompareLidars(sweeps_.lidars[part], alone);
  }
}

bool Engine::SearchIsDue(const Sensed& sensed) {
  const View& view = measurements_.view();
  if (!IsSearchable() || !view.usable()) return false;
  SearchPace& pace = state_.pace;
  pace.wait = std::max(0.0, pace.wait - Extent(sensed.motion.moved.mean) - kSearchWaitPerScan);
  const auto perfect_evidence = [&] {
    return PerfectEvidence(view.samples(), AlignedTolerance(map_.walls())) +
           Reflectors::Evidence(measurements_.reflectors().size());
  };
  const bool needed = NeedsProposals(state_.posterior, perfect_evidence, PlacePrior());
  if (!needed) pace.interval = 0;
  if (sensed.kidnap_probability > 10 * kPlausibleKidnap) pace = {};
  return needed && pace.wait == 0;
}

void Engine::Report() {
  const Posterior& posterior = state_.posterior;
  if (state_.given && state_.checked && ProbabilityInside(posterior, *state_.given) < 0.5) {
    state_.health.findings.Raise(Finding::Kind::kGivenPoseContradicted);
  }
  state_.estimate = EstimateOf(state_, state_.estimate.diagnostics, map_, options_);
  const State state = state_.estimate.state;
  state_.sure = state_.checked && (state == State::kTracking || state == State::kOdometryOnly);
  if (state_.sure) {
    state_.posterior.found_before = true;
    state_.region.reset();
    state_.given.reset();
  }
}

void Engine::StartAt(const GaussianPose& pose) {
  state_.posterior = {.hypotheses = {GivenHypothesis(pose)}, .found_before = true};
  state_.given = state_.posterior.leader().map_from_base;
  state_.checked = false;
  state_.odometry.continuity.unwatched_s = Continuity::kHearsayS;
  Report();
}

void Engine::StartIn(const std::optional<Region>& region) {
  state_.posterior = {};
  state_.region = region;
  state_.given.reset();
  state_.checked = false;
  state_.pace = {};
  state_.health = {};
  state_.odometry.continuity.unwatched_s = 0;
  if (!UsesSearch(options_, map_)) {
    state_.posterior.hypotheses.push_back(ScatteredHypothesis(
        map_.free_space(), std::exchange(state_.region, {}), options_, NextRandom()));
  } else if (const std::optional<GaussianPose> pose = region ? AsPose(*region) : std::nullopt) {
    state_.posterior.hypotheses.push_back(GivenHypothesis(*pose));
    state_.given = state_.posterior.leader().map_from_base;
    state_.odometry.continuity.unwatched_s = Continuity::kHearsayS;
  }
  Report();
}

void Engine::Displace(const Pose& offset) {
  if (state_.posterior.empty()) return;
  const Pose& pose = state_.posterior.leader().map_from_base.mean;
  Pose& local_from_base = state_.odometry.local_from_base;
  local_from_base = local_from_base * Between(pose, Shifted(pose, offset));
  for (Hypothesis& hypothesis : state_.posterior.hypotheses) {
    hypothesis.map_from_base.mean = Shifted(hypothesis.map_from_base.mean, offset);
    if (hypothesis.cloud) hypothesis.cloud->filter.Displace(offset);
  }
  Report();
}

void Engine::SetOptions(const v1::Options& options) {
  options_ = options;
  measurements_.Configure(executor_);
  TrimHypotheses();
  if (!IsSearchable()) state_.posterior.crowded_out = 0;
  if (!options_.refinement().enabled()) {
    state_.odometry = {.calibration = std::move(state_.odometry.calibration)};
  }
}

void Engine::SetCalibration(Calibration calibration) {
  state_.odometry.calibration = std::move(calibration);
  state_.odometry.lidars = {};
  state_.odometry.mount_check = {};
}

std::vector<ClassifiedBeam> Engine::ClassifyLastScans() const {
  std::vector<ClassifiedBeam> classified;
  if (state_.posterior.empty() || !map_.has_walls()) return classified;
  const auto& [pose, covariance] = state_.posterior.leader().map_from_base;
  FitScan(map_.walls(), measurements_.SamplesToShow(), pose,
          ToleranceFor(covariance, map_.walls(), options_), &classified);
  const Pose reported_from_base = Inverse(ReportedBase(state_, options_));
  for (ClassifiedBeam& beam : classified) {
    beam.end = reported_from_base * beam.end;
    beam.crossing = reported_from_base * beam.crossing;
  }
  return classified;
}

std::optional<PlacedScans> Engine::PlaceLastScans() const {
  if (state_.posterior.empty() || !options_.refinement().enabled() ||
      !measurements_.view().usable())
    return std::nullopt;
  return PlacedScans{measurements_.beams(), sweeps_.parts, sweeps_.lidars,
                     state_.posterior.leader().map_from_base, state_.wall_depth.depth_m};
}

size_t Engine::MemoryBytes() const {
  const std::vector<Hypothesis>& hypotheses = state_.posterior.hypotheses;
  size_t bytes = sizeof(*this) + measurements_.MemoryBytes() +
                 state_.odometry.surfaces.MemoryBytes() +
                 hypotheses.capacity() * sizeof(Hypothesis);
  for (const Hypothesis& hypothesis : hypotheses) {
    if (hypothesis.cloud) bytes += hypothesis.cloud->filter.MemoryBytes();
  }
  return bytes;
}

CorrectionInput Engine::InputFor(const Sensed& sensed, bool past_gate) {
  const bool cautious =
      !IsSearchable() && options_.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH;
  return {.map = map_,
          .filter = {options_, map_.free_space(), executor_, cautious,
                     state_.posterior.hypotheses.size()},
          .measurements = measurements_,
          .aligner = aligner_,
          .wheels = sensed.wheels,
          .searchable = IsSearchable(),
          .past_gate = past_gate,
          .parked = sensed.motion.parked,
          .log_prior_of_place = PlacePrior()};
}

bool Engine::IsSearchable() const { return UsesSearch(options_, map_) && state_.has_lidar; }

size_t Engine::MaxHypotheses() const {
  return UsesSearch(options_, map_) ? options_.recovery().max_hypotheses() : 1;
}

double Engine::PlacePrior() const {
  const double area_m2 = map_.free_space().AreaM2();
  const std::optional<Region>& region = state_.region;
  if (!region) return LogPriorOfPlace(area_m2);
  const double region_m2 =
      (region->max.x_m - region->min.x_m) * (region->max.y_m - region->min.y_m);
  return LogPriorOfPlace(std::min(area_m2, region_m2), /*vouched_for=*/true);
}

}  // namespace fleetloc
