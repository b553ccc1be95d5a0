#include "core/localizer/localizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status_macros.h"
#include "core/localizer/localizer_state.h"
#include "core/localizer/priors.h"
#include "core/localizer/reporting.h"
#include "core/search/places.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

class Localizer::Impl {
 public:
  Impl(std::shared_ptr<const PreparedMap> prepared, v1::Options chosen, const Executor& threads)
      : map(std::move(prepared)),
        tables(map->tables()),
        options(std::move(chosen)),
        executor(threads),
        measurements(tables, options) {
    measurements.Configure(executor);
  }

  // Each use gets numbers of its own, which depend on nothing but the seed and the calls so far.
  Random NextRandom() { return Random(state.seed).Fork(state.step++); }

  // Drops the belief. Particles are scattered only if no search will do better.
  void StartOver(const std::optional<Region>& region) {
    state.contest = {};
    state.monitor = {.has_lidar = state.monitor.has_lidar};
    state.region = region;
    if (!UsesSearch(options, tables)) Scatter();
  }

  void Scatter() {
    state.contest.hypotheses.push_back(ScatteredHypothesis(
        tables.free_space(), std::exchange(state.region, {}), options, NextRandom()));
  }

  void SearchIn(SearchScope scope) {
    constexpr size_t kNearbyBudgetDivisor = 10;
    Contest& contest = state.contest;
    PlaceQuery query{.beams = measurements.distinct_beams(),
                     .points = measurements.points(),
                     .region = state.region,
                     .max_misfit = contest.MisfitToBeat(scope),
                     .budget = options.recovery().search_budget()};
    if (scope == SearchScope::kNearby) {
      query.region = Surroundings(contest.leader().map_from_base);
      query.budget /= kNearbyBudgetDivisor;
    }
    contest.Admit(FindPlaces(tables.walls(), tables.search_grid(), query), scope, options,
                  NextRandom());
  }

  void Report() { UpdateEstimate(state, tables, options); }

  const std::shared_ptr<const PreparedMap> map;
  const MapTables& tables;
  v1::Options options;
  const Executor& executor;
  Measurements measurements;
  Aligner aligner;
  LocalizerState state;
  bool needs_search = false;
};

absl::StatusOr<Localizer> Localizer::Create(std::shared_ptr<const PreparedMap> map,
                                            const v1::Options& options, uint64_t seed,
                                            const Prior& prior, const Executor& executor) {
  FLEETLOC_RETURN_IF_ERROR(CheckPrior(prior, map->tables().free_space().bounds()));
  auto impl = std::make_unique<Impl>(std::move(map), options, executor);
  LocalizerState& state = impl->state;
  state.seed = seed;
  if (const auto* saved = std::get_if<SavedState>(&prior)) {
    FLEETLOC_ASSIGN_OR_RETURN(state, Deserialize(saved->bytes, options));
  } else if (const auto* gaussian = std::get_if<GaussianPose>(&prior)) {
    state.contest.hypotheses.push_back(InitialHypothesis(*gaussian, options, impl->NextRandom()));
    state.monitor.found_before = true;
    state.contest.record = Contest::kRecordOfGivenPose;
  } else {
    const auto* region = std::get_if<Region>(&prior);
    impl->StartOver(region != nullptr ? std::optional(*region) : std::nullopt);
  }
  impl->Report();
  return Localizer(std::move(impl));
}

Localizer::Localizer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Localizer::Localizer(Localizer&&) noexcept = default;
Localizer& Localizer::operator=(Localizer&&) noexcept = default;
Localizer::~Localizer() = default;

absl::Status Localizer::Update(const Observation& observation) {
  FLEETLOC_RETURN_IF_ERROR(Track(observation));
  if (NeedsSearch()) Search();
  return absl::OkStatus();
}

absl::Status Localizer::Track(const Observation& observation, Stages* stages) {
  Impl& self = *impl_;
  FLEETLOC_RETURN_IF_ERROR(CheckSensorsAgainstMap(observation, self.map->layers(), self.tables));
  LocalizerState& state = self.state;
  Contest& contest = state.contest;
  Measurements& measurements = self.measurements;

  const Movement movement =
      state.odometer.Advance(observation, self.options.motion().max_speed_m_s());
  measurements.Assign(observation, movement.velocity, contest.crowd_share);
  state.monitor.has_lidar |= measurements.has_scan();
  const bool searchable = UsesSearch(self.options, self.tables) && state.monitor.has_lidar;
  if (contest.empty() && !searchable && (measurements.has_scan() || measurements.has_markers()))
    self.Scatter();
  if (state.region) state.region = Grown(*state.region, movement.moved);
  if (auto& pose = state.estimate.map_from_base) pose = *pose * movement.moved;

  const bool cautious =
      !searchable && self.options.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH;
  const UpdateInput input{
      self.tables,        {self.options, self.tables.free_space(), self.executor, cautious},
      movement,           measurements,
      self.aligner,       searchable,
      contest.crowd_share};
  const Random random = self.NextRandom();
  contest.CreditPast(movement.Extent());
  for (size_t i = 0; i < contest.hypotheses.size(); ++i) {
    contest.hypotheses[i].Advance(input, random.Fork(i), i == 0 ? stages : nullptr);
  }
  contest.CreditMarkers(measurements);
  state.monitor.Observe(input, contest);

  state.estimate.stamp_s = observation.stamp_s;
  state.estimate.diagnostics.odometry_jumped = movement.source == Movement::Source::kJumped;
  state.estimate.diagnostics.searched = self.needs_search =
      searchable && measurements.has_scan() &&
      (state.monitor.SearchIsDue(SearchScope::kNearby, contest) ||
       state.monitor.SearchIsDue(SearchScope::kEverywhere, contest));
  if (self.needs_search) return absl::OkStatus();
  contest.Settle();
  self.Report();
  return absl::OkStatus();
}

bool Localizer::NeedsSearch() const { return impl_->needs_search; }

void Localizer::Search() {
  Impl& self = *impl_;
  Contest& contest = self.state.contest;
  // Wheels slip far more often than robots are carried, and looking nearby costs little.
  for (const SearchScope scope : {SearchScope::kNearby, SearchScope::kEverywhere}) {
    if (self.state.monitor.SearchIsDue(scope, contest)) self.SearchIn(scope);
  }
  self.state.monitor.Searched(contest);
  self.needs_search = false;
  self.Report();
}

absl::Status Localizer::Carried(const std::optional<Region>& region) {
  if (region) FLEETLOC_RETURN_IF_ERROR(CheckPrior(*region, impl_->tables.free_space().bounds()));
  impl_->StartOver(region);
  impl_->Report();
  return absl::OkStatus();
}

void Localizer::Displace(const Pose& offset) {
  for (Hypothesis& hypothesis : impl_->state.contest.hypotheses) hypothesis.Displace(offset);
  impl_->Report();
}

void Localizer::SetOptions(const v1::Options& options) {
  impl_->options = options;
  impl_->measurements.Configure(impl_->executor);
  impl_->state.contest.Limit(
      UsesSearch(options, impl_->tables) ? options.recovery().max_hypotheses() : 1);
}

const Estimate& Localizer::estimate() const { return impl_->state.estimate; }

Belief Localizer::belief() const { return BeliefOf(impl_->state, impl_->tables, impl_->options); }

std::vector<ClassifiedBeam> Localizer::ClassifyLastScans() const {
  const Impl& self = *impl_;
  std::vector<ClassifiedBeam> classified;
  if (self.state.contest.empty() || !self.tables.has_walls()) return classified;
  const Hypothesis& leader = self.state.contest.leader();
  FitScan(self.tables.walls(), self.measurements.BeamsToShow(), leader.map_from_base.mean,
          ToleranceFor(leader, self.tables.walls(), self.options), &classified);
  return classified;
}

SavedState Localizer::Save() const { return {Serialize(impl_->state, /*whole=*/true)}; }

SavedState Localizer::Checkpoint() const { return {Serialize(impl_->state, /*whole=*/false)}; }

size_t Localizer::MemoryBytes() const {
  size_t bytes = sizeof(Impl) + impl_->measurements.MemoryBytes();
  for (const Hypothesis& hypothesis : impl_->state.contest.hypotheses) {
    bytes += sizeof(hypothesis) + hypothesis.filter.MemoryBytes();
  }
  return bytes;
}

}  // namespace fleetloc
