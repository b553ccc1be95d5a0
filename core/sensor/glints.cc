#include "core/sensor/glints.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fleetloc {
namespace {

// Retroreflectors return several times as much as walls do. A bright return lies this many times
// further above the 90th percentile than that lies above the median, and has this many times its
// intensity.
constexpr float kBrightSpreads = 3;
constexpr float kBrightRatio = 1.4F;
// The quantiles are of so many beams, and the mean over so many scans.
constexpr size_t kSampledBeams = 64;
constexpr uint32_t kRememberedScans = 100;

// Bright returns this close are of one thing. A wider thing is a vest or a sign.
constexpr double kGlintGapM = 0.15;
constexpr double kWidestReflectorM = 0.22;
// Of a reflector's shape, its surveyed place and the lidar's ranges; and of the lidar's bearings.
constexpr double kReflectorSigmaM = 0.015;
constexpr double kBearingSigmaRad = 0.001;

bool HasReturn(const Beam& beam) { return beam.range_m > 0 && beam.returned(); }

Point EndOf(const Beam& beam) { return {beam.end_x_m, beam.end_y_m}; }

void LearnQuantiles(const Scan& scan, const BeamSet& beams, size_t first, Brightness& brightness) {
  std::array<float, kSampledBeams> sampled{};
  size_t count = 0;
  for (size_t k = 0; k < kSampledBeams; ++k) {
    const size_t i = SpreadIndex(k, kSampledBeams, scan.intensities.size());
    if (HasReturn(beams[first + i]) && std::abs(scan.intensities[i]) < 1e12F) {
      sampled[count++] = scan.intensities[i];
    }
  }
  if (count < kSampledBeams / 8) return;
  std::sort(sampled.begin(), sampled.begin() + count);
  brightness.scan_count = std::min(brightness.scan_count + 1, kRememberedScans);
  const float rate = 1.0F / brightness.scan_count;
  brightness.median = std::lerp(brightness.median, sampled[count / 2], rate);
  brightness.high = std::lerp(brightness.high, sampled[count * 9 / 10], rate);
}

// The bright returns of one thing.
struct BrightRun {
  Beam first;
  Point last;
  Point sum;
  int count = 0;
};

void AddIfNarrow(const BrightRun& run, const Scan& scan, const Pose& base_from_taken,
                 std::vector<Glint>& glints) {
  if (run.count == 0 || glints.size() > kMostGlints ||
      Distance(EndOf(run.first), run.last) > kWidestReflectorM) {
    return;
  }
  const Point middle = base_from_taken * Point{run.sum.x_m / run.count, run.sum.y_m / run.count};
  const Point lidar = base_from_taken * Point{run.first.start_x_m, run.first.start_y_m};
  const double range_m = Distance(lidar, middle) + 1e-9;
  // The reflector's middle lies anywhere between two beams.
  const double sigma_rad = std::hypot(scan.angle_increment_rad / std::sqrt(12), kBearingSigmaRad);
  glints.push_back({middle,
                    {(middle.x_m - lidar.x_m) / range_m, (middle.y_m - lidar.y_m) / range_m},
                    std::hypot(kReflectorSigmaM, range_m * sigma_rad)});
}

}  // namespace

bool Brightness::IsBright(float intensity) const {
  return intensity > high &&
         (intensity == top ||
          intensity > std::max(high + kBrightSpreads * (high - median), kBrightRatio * high));
}

void FindGlints(const Scan& scan, const BeamSet& beams, size_t first, const Pose& base_from_taken,
                Brightness& brightness, std::vector<Glint>& glints) {
  if (scan.intensities.empty() || scan.intensities.size() != scan.ranges_m.size()) return;
  LearnQuantiles(scan, beams, first, brightness);
  if (brightness.scan_count == 0) return;
  float top = brightness.top;
  BrightRun run;
  for (size_t i = 0; i < scan.intensities.size(); ++i) {
    const float intensity = scan.intensities[i];
    if (!(intensity > brightness.high && intensity < 1e12F)) continue;
    const Beam beam = beams[first + i];
    if (!HasReturn(beam)) continue;
    top = std::max(top, intensity);
    if (!brightness.IsBright(intensity)) continue;
    if (run.count == 0 || Distance(run.last, EndOf(beam)) > kGlintGapM) {
      AddIfNarrow(run, scan, base_from_taken, glints);
      run = {beam};
    }
    run.last = EndOf(beam);
    run.sum = {run.sum.x_m + run.last.x_m, run.sum.y_m + run.last.y_m};
    ++run.count;
  }
  AddIfNarrow(run, scan, base_from_taken, glints);
  brightness.top = top;
}

}  // namespace fleetloc
