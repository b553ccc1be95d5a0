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
// Its copies of an update's markers, glints and weighing beams.
constexpr size_t kBytesPerFloor = 16 << 10;
// Floors are searched in turn, but the places of all are held until the last is done.
constexpr size_t kFoundBytesPerFloor = 384 << 10;
// A belief is the largest: its particles, a padded copy of them and their bins.
constexpr size_t kWorkingBytesPerParticle = 96;

}  // namespace

Footprint Footprint::Of(const v1::Options& options, size_t floor_count) {
  const bool searches = options.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH;
  const size_t hypotheses =
      std::max<size_t>(searches ? options.recovery().max_hypotheses() : 1, floor_count);
  const size_t further_floors = floor_count - 1;
  const size_t particles = std::max(CountRange::From(options).max,
                                    hypotheses * CountRange::From(options, hypotheses).max);
  const size_t search_bytes = searches ? SearchBytes(options.recovery().search_budget()) : 0;
  return {
      .particles = particles,
      .lasting_bytes = kFixedBytes + kUsualBeams * kBytesPerBeam + further_floors * kBytesPerFloor +
                       hypotheses * kBytesPerHypothesis +
                       particles * ParticleFilter::kBytesPerParticle,
      .working_bytes = std::max(search_bytes, kFixedBytes + particles * kWorkingBytesPerParticle) +
                       (searches ? further_floors * kFoundBytesPerFloor : 0),
      .starting_bytes = kFixedBytes + further_floors * (kBytesPerFloor + kBytesPerHypothesis) +
                        particles * kWorkingBytesPerParticle,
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
