#include "core/localizer/engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/localizer/floor_clouds.h"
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

Engine::Engine(std::vector<std::shared_ptr<const PreparedMap>> maps, v1::Options options,
               const Executor& executor, LocalizerState state)
    : options_(std::move(options)),
      executor_(executor),
      state_(std::move(state)),
      floors_(std::move(maps), options_, scans_, executor_) {
  TrimHypotheses();
  Report();
}

void Engine::Track(const Observation& observation, Stages* stages) {
  if (scans_.view().usable()) moved_since_view_ = {};
  const Sensed sensed = Sense(observation);
  moved_since_view_ = moved_since_view_ * sensed.motion.moved;
  PrepareHypotheses(sensed);
  Posterior& posterior = state_.posterior;

  posterior = Predict(std::move(posterior), sensed.motion.moved, sensed.motion.novelty);
  posterior = AllowForKidnap(std::move(posterior), sensed.kidnap_probability);
  if (floors_.size() > 1) posterior = AllowForRide(std::move(posterior), sensed.kidnap_probability);
  const std::vector<CorrectionInput> inputs = InputsFor(sensed, PassGate(sensed));
  Correction correction = Correct(std::move(posterior), inputs, NextRandom(), stages);
  posterior = FavourNarrowed(std::move(correction.posterior));
  if (sensed.kidnap_probability > kPlausibleKidnap) {
    posterior = CreditForesight(std::move(posterior));
    state_.sure = false;
  }
  if (correction.report && sensed.witnessed && IsSearchable() &&
      sensed.motion.kidnap_log_ratio > kWeakWitnessLogRatio) {
    posterior = AllowForSlip(std::move(posterior), sensed.motion.kidnap_log_ratio);
  }
  const bool clouds_cover_floors = floors_.size() > 1 && !IsSearchable();
  if (clouds_cover_floors) posterior = KeepAllInPlay(std::move(posterior), PlacePrior());
  posterior = Settle(std::move(posterior), MaxHypotheses(), PlacePrior());
  if (clouds_cover_floors) {
    posterior = CoverFloors(std::move(posterior), floors_, options_, NextRandom());
    TrimHypotheses();
  }

  LearnFrom(correction, sensed);
  state_.health.Observe({posterior, floors_.measurements(LikeliestFloor()), sensed.wheels, sweeps_,
                         state_.odometry.wheel_check, !observation.scans.empty(), state_.has_lidar,
                         sensed.in_open, sensed.kidnap_probability});
  state_.estimate.diagnostics.searched = needs_search_ = SearchIsDue(sensed);
  if (!needs_search_) Report();
}

bool Engine::SearchIn(const std::optional<Region>& region) {
  const View& view = scans_.view();
  std::vector<std::vector<Place>> places(floors_.size());
  for (const size_t floor : floors_.Under(region)) {
    const MapTables& map = floors_.map(floor);
    const std::vector<Pose> by_reflectors =
        floors_.measurements(floor).reflectors().PosesIn(region, kMostReflectorPoses, executor_);
    places[floor] =
        FindPlaces(map.walls(), map.SearchGridFor(view.samples()),
                   {view, region, options_.recovery().search_budget(), executor_, by_reflectors});
    if (executor_.Interrupted()) return false;
  }
  const std::vector<CorrectionInput> inputs = InputsFor({}, false);
  state_.posterior = AdmitPlaces(std::move(state_.posterior), places, inputs, MaxHypotheses());
  // It has held the places of all floors.
  state_.posterior.hypotheses.shrink_to_fit();
  return true;
}

bool Engine::Search() {
  if (!SearchIn(state_.region)) return false;
  // A region says where to look first.
  const bool nothing_fits = std::ranges::none_of(
      state_.posterior.hypotheses, [](const Hypothesis& each) { return each.evidence > -1; });
  if (state_.region && nothing_fits) {
    state_.region.reset();
    state_.health.findings.Raise(Finding::Kind::kGivenPoseContradicted);
    if (!SearchIn(std::nullopt)) return false;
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
  scans_.Assign(sweeps_, velocity,
                {.wall_depth_m = WallDepthM(), .crowding = state_.health.Crowding()}, options_);
  if (refines && floors_.HaveLandmarks()) scans_.AssignGlints(sweeps_, odometry.lidars);
  floors_.Assign(observation, state_.reflector_depth);
  const View& view = scans_.view();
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
    sensed.in_open = predicted && !sweeps_.scans.empty() &&
                     floors_.measurements(LikeliestFloor()).ExpectsNoReturns(*predicted);
    if (sensed.in_open && state_.checked) continuity.unwatched_s = continuity.last_count = 0;
  }
  sensed.kidnap_probability = KidnapProbability(sensed);

  Estimate& estimate = state_.estimate;
  estimate.stamp_s = observation.stamp_s;
  estimate.diagnostics.odometry_jumped = wheels.source == Movement::Source::kJumped;
  if (auto& pose = estimate.map_from_base) pose = *pose * sensed.motion.moved.mean;
  if (auto& given = state_.given) given = *given * sensed.motion.moved;
  if (auto& region = state_.region) region = Grown(*region, sensed.motion.moved.mean);
  return sensed;
}

double Engine::KidnapProbability(const Sensed& sensed) {
  const bool has_view = scans_.view().usable();
  const double unwatched =
      has_view || floors_.has_sightings()
          ? state_.odometry.continuity.TakeKidnapProbability(sensed.motion.kidnap_log_ratio)
          : 0;
  if (floors_.size() == 1) return unwatched;
  const double by_lift = state_.lift_watch.Advance(
      sensed.wheels.elapsed_s, sensed.motion.moved.mean,
      has_view ? std::optional(ReachM(scans_.beams(), scans_.view())) : std::nullopt);
  return std::max(unwatched, by_lift);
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

void Engine::Scatter() {
  Posterior& posterior = state_.posterior;
  posterior.hypotheses =
      ScatterOverFloors(floors_, std::exchange(state_.region, {}), options_, NextRandom());
  // A cloud that finds the robot first has yet to beat the same place on the other floors.
  if (posterior.hypotheses.size() > 1) posterior.log_ridden = 0;
}

void Engine::PrepareHypotheses(const Sensed& sensed) {
  std::vector<Hypothesis>& hypotheses = state_.posterior.hypotheses;
  const bool has_view = scans_.view().usable();
  if (hypotheses.empty() && !IsSearchable() && (has_view || floors_.has_markers())) {
    Scatter();
  }
  const bool carried_by_particles = !IsSearchable() || !options_.refinement().enabled();
  // A search does better than the heaviest of several clusters.
  std::erase_if(hypotheses, [&](const Hypothesis& hypothesis) {
    return !carried_by_particles && hypothesis.cloud && !state_.posterior.found_before;
  });
  TrimHypotheses();
  const bool lidar_changed = has_view && sweeps_.lidars.front() != state_.last_lidar;
  std::optional<Random> drawn;
  for (Hypothesis& hypothesis : hypotheses) {
    if (carried_by_particles && !hypothesis.cloud) {
      const CountRange counts = CountRange::From(options_, hypotheses.size());
      const size_t count = hypotheses.size() == 1 ? counts.max : counts.min;
      // As in Correct, the floors get the same numbers.
      if (!drawn || hypothesis.floor == hypotheses.front().floor) drawn = NextRandom();
      Random random = *drawn;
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
  const bool refines = state_.has_lidar && options_.refinement().enabled();
  const bool passed = !state_.checked || sensed.wheels.source == Movement::Source::kJumped ||
                      Distance(Pose{}, ungated) >= motion.update_min_distance_m() ||
                      std::abs(ungated.yaw_rad) >= motion.update_min_turn_rad() ||
                      (floors_.has_sightings() && Extent(ungated) > 0.001) ||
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
  if (!scans_.view().usable()) return;
  state_.checked = true;
  if (state_.posterior.empty()) return;

  if (!sensed.witnessed) {
    // No recent scans are kept, so a sudden drop in the fit stands in for a break in them.
    Continuity& continuity = state_.odometry.continuity;
    const double log_ratio =
        continuity.Weigh({state_.posterior.leader().fit.hit, scans_.view().IndependentCount()});
    state_.posterior =
        AllowForKidnap(std::move(state_.posterior), continuity.TakeKidnapProbability(log_ratio));
  } else if (const std::optional<Alignment>& aligned = correction.aligned) {
    const MapTables& map = floors_.map(correction.floor);
    if (state_.estimate.state == State::kTracking && !sensed.motion.parked) {
      if (map.walls().drawn()) state_.wall_depth.Learn(aligned->overshoot_m);
      state_.reflector_depth.Learn(correction.by_reflectors, aligned->prior_share);
    }
    if (state_.odometry.mount_check.HasSeveralLidars()) CompareLidars(*aligned, map);
  }
}

void Engine::CompareLidars(const Alignment& of_view, const MapTables& map) {
  // The view's own alignment reaches only as far as a pose drifts, and not a lidar that is askew.
  const bool reuses = sweeps_.lidars.size() == 1 && state_.odometry.mount_check.settled() &&
                      of_view.agreement >= MountCheck::kLeastAgreement;
  for (size_t part = 0; part < sweeps_.lidars.size(); ++part) {
    const Alignment alone =
        reuses ? of_view
               : aligner_.AlignPart(map.walls(), scans_.view(), part, {of_view.pose.mean, kPlace});
    state_.odometry.CompareLidars(sweeps_.lidars[part], alone);
  }
}

bool Engine::SearchIsDue(const Sensed& sensed) {
  const View& view = scans_.view();
  if (!IsSearchable() || !view.usable()) return false;
  SearchPace& pace = state_.pace;
  pace.wait = std::max(0.0, pace.wait - Extent(sensed.motion.moved.mean) - kSearchWaitPerScan);
  const auto perfect_evidence = [&] {
    return PerfectEvidence(view.samples(),
                           AlignedTolerance(floors_.map(LikeliestFloor()).walls())) +
           Reflectors::Evidence(floors_.measurements(LikeliestFloor()).reflectors().size());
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
  state_.estimate = EstimateOf(state_, state_.estimate.diagnostics, floors_, options_);
  const State state = state_.estimate.state;
  state_.sure = state_.checked && (state == State::kTracking || state == State::kOdometryOnly);
  if (state_.sure) {
    state_.posterior.found_before = true;
    state_.region.reset();
    state_.given.reset();
  }
}

void Engine::StartAt(const GaussianPose& pose) {
  state_.posterior = {.hypotheses = GivenHypotheses(pose, floors_.Under(RegionAt(pose.mean))),
                      .found_before = true};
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
  state_.lift_watch = {};
  state_.odometry.continuity.unwatched_s = 0;
  if (!floors_.UseSearch()) {
    Scatter();
  } else if (const std::optional<GaussianPose> pose = region ? AsPose(*region) : std::nullopt) {
    state_.posterior.hypotheses = GivenHypotheses(*pose, floors_.Under(region));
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
  floors_.Configure();
  TrimHypotheses();
  if (!IsSearchable()) state_.posterior.crowded_out = 0;
  if (!options_.refinement().enabled()) {
    state_.odometry = {.calibration = std::move(state_.odometry.calibration)};
  }
}

void Engine::SetMap(size_t floor, std::shared_ptr<const PreparedMap> map) {
  floors_.SetMap(floor, std::move(map));
  if (IsSearchable()) return;
  state_.posterior.crowded_out = 0;
  if (needs_search_) SkipSearch();
}

void Engine::SetCalibration(Calibration calibration) {
  state_.odometry.calibration = std::move(calibration);
  state_.odometry.lidars = {};
  state_.odometry.mount_check = {};
}

std::vector<ClassifiedBeam> Engine::ClassifyLastScans() const {
  std::vector<ClassifiedBeam> classified;
  const MapTables& map = floors_.map(LikeliestFloor());
  if (state_.posterior.empty() || !map.has_walls()) return classified;
  const auto& [pose, covariance] = state_.posterior.leader().map_from_base;
  FitScan(map.walls(), scans_.SamplesToShow(), pose,
          ToleranceFor(covariance, map.walls(), options_), &classified);
  const Pose reported_from_base = Inverse(ReportedBase(state_, options_));
  for (ClassifiedBeam& beam : classified) {
    beam.end = reported_from_base * beam.end;
    beam.crossing = reported_from_base * beam.crossing;
  }
  return classified;
}

std::optional<PlacedScans> Engine::PlaceLastScans() const {
  if (state_.posterior.empty() || !options_.refinement().enabled() || !scans_.view().usable() ||
      state_.lift_watch.MayBeRiding()) {
    return std::nullopt;
  }
  GaussianPose pose = state_.posterior.leader().map_from_base;
  pose.covariance = pose.covariance + state_.odometry.mount_check.Doubt();
  return PlacedScans{scans_.beams(),
                     sweeps_.parts,
                     sweeps_.lidars,
                     pose,
                     WallDepthM(),
                     scans_.view(),
                     floors_.map(LikeliestFloor()).walls(),
                     moved_since_view_};
}

size_t Engine::MemoryBytes() const {
  const std::vector<Hypothesis>& hypotheses = state_.posterior.hypotheses;
  size_t bytes = sizeof(*this) + scans_.MemoryBytes() + floors_.MemoryBytes() +
                 state_.odometry.surfaces.MemoryBytes() +
                 hypotheses.capacity() * sizeof(Hypothesis);
  for (const Hypothesis& hypothesis : hypotheses) {
    if (hypothesis.cloud) bytes += hypothesis.cloud->filter.MemoryBytes();
  }
  return bytes;
}

std::vector<CorrectionInput> Engine::InputsFor(const Sensed& sensed, bool past_gate) {
  const bool searchable = IsSearchable();
  const bool cautious =
      !searchable && options_.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH;
  const double log_prior_of_place = PlacePrior();
  std::vector<CorrectionInput> inputs;
  inputs.reserve(floors_.size());
  for (size_t floor = 0; floor < floors_.size(); ++floor) {
    const MapTables& map = floors_.map(floor);
    inputs.push_back({.map = map,
                      .filter = {options_, map.free_space(), executor_, cautious,
                                 state_.posterior.hypotheses.size()},
                      .measurements = floors_.measurements(floor),
                      .aligner = aligner_,
                      .wheels = sensed.wheels,
                      .searchable = searchable,
                      .past_gate = past_gate,
                      .parked = sensed.motion.parked,
                      .log_prior_of_place = log_prior_of_place});
  }
  return inputs;
}

size_t Engine::LikeliestFloor() const {
  return state_.posterior.empty() ? state_.estimate.floor : state_.posterior.leader().floor;
}

// The depth is learned on drawn maps, and holds only for them.
double Engine::WallDepthM() const {
  const MapTables& map = floors_.map(LikeliestFloor());
  return map.has_walls() && map.walls().drawn() ? state_.wall_depth.depth_m : 0;
}

bool Engine::IsSearchable() const { return state_.has_lidar && floors_.UseSearch(); }

size_t Engine::MaxHypotheses() const {
  return std::max<size_t>(floors_.UseSearch() ? options_.recovery().max_hypotheses() : 1,
                          floors_.size());
}

double Engine::PlacePrior() const {
  const std::optional<Region>& region = state_.region;
  const double region_m2 =
      region ? (region->max.x_m - region->min.x_m) * (region->max.y_m - region->min.y_m) : INFINITY;
  double area_m2 = 0;
  for (size_t floor = 0; floor < floors_.size(); ++floor) {
    area_m2 += std::min(floors_.map(floor).free_space().AreaM2(), region_m2);
  }
  return LogPriorOfPlace(area_m2, /*vouched_for=*/region.has_value());
}

}  // namespace fleetloc
