#include "core/localizer/footprint.h"

#include <algorithm>

#include "core/filter/particle_filter.h"
#include "core/localizer/map_tables.h"
#include "core/search/branch_and_bound.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// The recent surfaces, the view and the like. footprint_test.cc holds all these figures against the
// allocator's.
constexpr size_t kFixedBytes = 256 << 10;
constexpr size_t kFixedSavedBytes = 64 << 10;
// With the bins of its particles, however few they are.
constexpr size_t kBytesPerHypothesis = 4 << 10;
constexpr size_t kSavedBytesPerHypothesis = 512;
constexpr size_t kSavedBytesPerParticle = 5 * sizeof(float);
// A belief is the largest: its particles, a padded copy of them and their bins.
constexpr size_t kWorkingBytesPerParticle = 96;

}  // namespace

Footprint Footprint::Of(const v1::Options& options) {
  const bool searches = options.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH;
  const size_t hypotheses = searches ? options.recovery().max_hypotheses() : 1;
  const size_t particles = std::max(CountRange::From(options).max,
                                    hypotheses * CountRange::From(options, hypotheses).max);
  const size_t search_bytes = searches ? SearchBytes(options.recovery().search_budget()) : 0;
  return {
      .particles = particles,
      .lasting_bytes = kFixedBytes + kUsualBeams * kBytesPerBeam +
                       hypotheses * kBytesPerHypothesis +
                       particles * ParticleFilter::kBytesPerParticle,
      .working_bytes = std::max(search_bytes, kFixedBytes + particles * kWorkingBytesPerParticle),
      .starting_bytes = kFixedBytes + particles * kWorkingBytesPerParticle,
      .saved_bytes = kFixedSavedBytes + hypotheses * kSavedBytesPerHypothesis +
                     particles * kSavedBytesPerParticle};
}

std::optional<ScanTable> ScanTable::For(const v1::Options& options, const PreparedMap& map) {
  const EndPointDensity density = EndPointDensity::From(options.scan());
  if (!map.tables().has_walls() ||
      options.scan().model() != v1::ScanOptions::MODEL_LIKELIHOOD_FIELD ||
      density == MapTables::DefaultDensity()) {
    return std::nullopt;
  }
  return ScanTable{density, map.tables().walls().layout().cell_count()};
}

}  // namespace fleetloc
