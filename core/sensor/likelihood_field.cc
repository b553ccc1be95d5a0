#include "core/sensor/likelihood_field.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

EndPointDensity EndPointDensity::From(const v1::ScanOptions& options) {
  const double total = options.z_hit() + options.z_rand();
  return {
      .peak = options.z_hit() / total / (options.sigma_hit_m() * std::sqrt(2 * std::numbers::pi)),
      .floor = options.z_rand() / total / options.max_range_m(),
      .sigma_m = options.sigma_hit_m(),
      .max_distance_m = options.max_distance_m()};
}

double EndPointDensity::operator()(double distance_m) const {
  const double sigmas = std::min(distance_m, max_distance_m) / sigma_m;
  return peak * std::exp(-sigmas * sigmas / 2) + floor;
}

LikelihoodField::LikelihoodField(const DistanceField& distances, const EndPointDensity& density,
                                 const Executor& executor)
    : distances_(distances), density_(density), log_peak_(std::log(density(0))) {
  constexpr double kDeepestLog = 25;
  const GridLayout& layout = distances.layout();
  const auto depth = [&](uint16_t entry) {
    const double distance_m = std::sqrt(DistanceField::SquaredCells(entry)) * layout.resolution_m;
    return std::min(log_peak_ - std::log(density(distance_m)), kDeepestLog);
  };
  log_step_ = std::max(depth(DistanceField::kEntryLimit - 1), 1e-9) / 255;
  std::vector<uint8_t> steps(DistanceField::kEntryLimit, 255);
  for (size_t entry = 0; entry < steps.size(); ++entry) {
    steps[entry] = std::lround(depth(entry) / log_step_);
    if (steps[entry] == 255) break;
  }

  steps_below_peak_ = std::make_unique_for_overwrite<uint8_t[]>(layout.cell_count());
  constexpr size_t kBand = size_t{1} << 20;
  executor.ParallelFor((layout.cell_count() + kBand - 1) / kBand, [&](int band) {
    const size_t first = band * kBand;
    const std::span entries(distances.entries() + first,
                            std::min(kBand, layout.cell_count() - first));
    std::ranges::transform(entries, &steps_below_peak_[first],
                           [table = steps.data()](uint16_t entry) { return table[entry]; });
  });
}

void SkipUnexplainedBeams(const DistanceField& distances, const v1::ScanOptions& options,
                          PoseSpan map_from_base, std::vector<Beam>& beams) {
  // A share needs no more samples than this, however many particles there are.
  constexpr size_t kMaxVoters = 128;
  struct Voter {
    double column, row, cos, sin;
  };
  const size_t count = std::min(kMaxVoters, map_from_base.size);
  const double cells_per_m = 1 / distances.layout().resolution_m;
  Voter voters[kMaxVoters];
  for (size_t i = 0; i < count; ++i) {
    const Pose cells = distances.ToCells(map_from_base[i * map_from_base.size / count]);
    voters[i] = {cells.x_m, cells.y_m, std::cos(cells.yaw_rad) * cells_per_m,
                 std::sin(cells.yaw_rad) * cells_per_m};
  }
  const double near_sq = std::pow(options.skip_distance_m() * cells_per_m, 2);
  const auto unexplained = [&](const Beam& beam) {
    const auto votes = std::count_if(voters, voters + count, [&](const Voter& at) {
      return DistanceField::SquaredCells(distances.EntryAt(
                 at.column + at.cos * beam.end_x_m - at.sin * beam.end_y_m,
                 at.row + at.sin * beam.end_x_m + at.cos * beam.end_y_m)) < near_sq;
    });
    return votes <= options.skip_threshold() * count;
  };
  const auto skipped = std::ranges::partition(beams, std::not_fn(unexplained));
  if (skipped.size() < options.skip_error_threshold() * beams.size()) {
    beams.resize(beams.size() - skipped.size());
  }
}

}  // namespace fleetloc
