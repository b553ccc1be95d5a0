#include "core/localizer/localizer.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/localizer/calibration_message.h"
#include "core/localizer/engine.h"
#include "core/localizer/priors.h"
#include "core/localizer/reporting.h"

namespace fleetloc {

struct Localizer::Impl {
  Impl(std::vector<std::shared_ptr<const PreparedMap>> maps, const v1::Options& options,
       const Executor& executor, LocalizerState state)
      : engine(std::move(maps), options, executor, std::move(state)) {}

  Engine engine;
};

absl::StatusOr<Localizer> Localizer::Create(std::shared_ptr<const PreparedMap> map,
                                            const v1::Options& options, uint64_t seed,
                                            const Prior& prior, const Executor& executor) {
  return Create(std::vector{std::move(map)}, options, seed, prior, executor);
}

absl::StatusOr<Localizer> Localizer::Create(std::vector<std::shared_ptr<const PreparedMap>> floors,
                                            const v1::Options& options, uint64_t seed,
                                            const Prior& prior, const Executor& executor) {
  if (floors.empty() || floors.size() > kMaxFloors) {
    return absl::InvalidArgumentError(
        absl::StrCat("a robot needs 1 to ", kMaxFloors, " maps, not ", floors.size()));
  }
  LocalizerState state{.seed = seed};
  if (const auto* saved = std::get_if<SavedState>(&prior)) {
    FLEETLOC_ASSIGN_OR_RETURN(state, Deserialize(saved->bytes, options, floors.size()));
  }
  auto impl = std::make_unique<Impl>(std::move(floors), options, executor, std::move(state));
  FLEETLOC_RETURN_IF_ERROR(CheckPrior(prior, impl->engine.floors()));
  if (const auto* gaussian = std::get_if<GaussianPose>(&prior)) impl->engine.StartAt(*gaussian);
  if (const auto* region = std::get_if<Region>(&prior)) impl->engine.StartIn(*region);
  if (std::holds_alternative<Anywhere>(prior)) impl->engine.StartIn(std::nullopt);
  return Localizer(std::move(impl));
}

Localizer::Localizer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Localizer::Localizer(Localizer&&) noexcept = default;
Localizer& Localizer::operator=(Localizer&&) noexcept = default;
Localizer::~Localizer() = default;

absl::Status Localizer::Update(const Observation& observation) {
  FLEETLOC_RETURN_IF_ERROR(Track(observation));
  if (NeedsSearch() && !Search()) SkipSearch();
  return absl::OkStatus();
}

absl::Status Localizer::Track(const Observation& observation, Stages* stages) {
  FLEETLOC_RETURN_IF_ERROR(impl_->engine.floors().CheckSensors(observation));
  impl_->engine.Track(observation, stages);
  if (impl_->engine.executor().Interrupted()) return absl::CancelledError("it was interrupted");
  return absl::OkStatus();
}

bool Localizer::NeedsSearch() const { return impl_->engine.needs_search(); }

bool Localizer::Search() { return impl_->engine.Search(); }

void Localizer::SkipSearch() { impl_->engine.SkipSearch(); }

absl::Status Localizer::Carried(const std::optional<Region>& region) {
  if (region) {
    FLEETLOC_RETURN_IF_ERROR(CheckPrior(*region, impl_->engine.floors()));
  }
  impl_->engine.StartIn(region);
  return absl::OkStatus();
}

void Localizer::Displace(const Pose& offset) { impl_->engine.Displace(offset); }

v1::Calibration Localizer::calibration() const {
  return ToMessage(impl_->engine.state().odometry.calibration);
}

absl::Status Localizer::SetCalibration(const v1::Calibration& calibration) {
  FLEETLOC_ASSIGN_OR_RETURN(Calibration learned, FromMessage(calibration));
  impl_->engine.SetCalibration(std::move(learned));
  return absl::OkStatus();
}

void Localizer::SetOptions(const v1::Options& options) { impl_->engine.SetOptions(options); }

void Localizer::SetMap(size_t floor, std::shared_ptr<const PreparedMap> map) {
  impl_->engine.SetMap(floor, std::move(map));
}

const Estimate& Localizer::estimate() const { return impl_->engine.state().estimate; }

Belief Localizer::belief() const {
  return BeliefOf(impl_->engine.state(), impl_->engine.floors(), impl_->engine.options());
}

std::vector<ClassifiedBeam> Localizer::ClassifyLastScans() const {
  return impl_->engine.ClassifyLastScans();
}

std::optional<PlacedScans> Localizer::PlaceLastScans() const {
  return impl_->engine.PlaceLastScans();
}

SavedState Localizer::Save() const { return {Serialize(impl_->engine.state(), /*whole=*/true)}; }

SavedState Localizer::Checkpoint() const {
  return {Serialize(impl_->engine.state(), /*whole=*/false)};
}

size_t Localizer::MemoryBytes() const { return impl_->engine.MemoryBytes(); }

}  // namespace fleetloc
