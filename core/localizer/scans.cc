#include "core/localizer/scans.h"

#include "core/base/lanes.h"
#include "core/search/box_costs.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

void Scans::Assign(const Sweeps& sweeps, const Twist& velocity, View::Settings settings,
                   const v1::Options& options) {
  const v1::ScanOptions& scan = options.scan();
  beams_.Assign(sweeps.scans, velocity, {scan.min_range_m(), scan.max_range_m()});
  base_from_taken_ = sweeps.parts.empty() ? Pose{} : sweeps.parts.front().base_from_taken;
  // The plain filter needs them only to tell the state, for which a few are enough.
  constexpr size_t kSamplesForState = 24;
  const bool plain = !options.refinement().enabled() &&
                     options.recovery().method() != v1::RecoveryOptions::METHOD_SEARCH;
  settings.max_samples = plain ? kSamplesForState : kMaxSearchPoints;
  view_.Assign(beams_, sweeps.parts, settings);
  glints_.clear();
}

void Scans::AssignGlints(const Sweeps& sweeps, Lidars& lidars) {
  for (size_t i = 0, first = 0; i < sweeps.scans.size();
       first += PaddedSize(sweeps.parts[i++].beam_count)) {
    FindGlints(sweeps.scans[i], beams_, first, sweeps.parts[i].base_from_taken,
               lidars.all[sweeps.lidars[i]].brightness, glints_);
  }
}

std::vector<Sample> Scans::SamplesToShow() const {
  constexpr size_t kMostShown = 360;
  std::vector<Beam> beams;
  beams_.SelectEvenly(kMostShown, /*returns_only=*/true, beams);
  std::vector<Sample> shown;
  shown.reserve(beams.size());
  for (Beam& beam : beams) {
    const Point start = base_from_taken_ * Point{beam.start_x_m, beam.start_y_m};
    const Point end = base_from_taken_ * Point{beam.end_x_m, beam.end_y_m};
    beam.start_x_m = start.x_m;
    beam.start_y_m = start.y_m;
    beam.end_x_m = end.x_m;
    beam.end_y_m = end.y_m;
    shown.push_back({beam});
  }
  return shown;
}

}  // namespace fleetloc
