#include "client/experiments/exact_corridor.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace fleetloc::sim {
namespace {

constexpr double kCellM = 0.01;

// `value` at the centre of each cell along the corridor.
template <typename Value>
std::vector<double> AlongCorridor(const Scenario& scenario, Value value) {
  std::vector<double> values(std::lround(scenario.world.bounds.max.x_m / kCellM));
  for (size_t i = 0; i < values.size(); ++i) values[i] = value(Point{(i + 0.5) * kCellM, 0});
  return values;
}

}  // namespace

ExactCorridor::ExactCorridor(const Scenario& scenario)
    : scenario_(scenario),
      filter_(AlongCorridor(scenario,
                            [&](const Point& at) { return scenario.start_region->Contains(at); }),
              HistogramFilter::Ends::kWalled) {}

void ExactCorridor::Update(const Observation& observation) {
  if (const auto& command = observation.command) {
    const double cells = command->velocity.forward_m_s * command->duration_s / kCellM;
    const int slip = std::lround(cells * scenario_.robot.odometry.slip_share);
    // The uniform error ends in the middle of its first and last cells.
    std::vector<double> shifts(2 * slip + 1, 0.5 / slip);
    shifts.front() = shifts.back() = 0.25 / slip;
    filter_.Predict(shifts, std::lround(cells) - slip);
  }
  const ZoneSensorConfig& sensor = *scenario_.robot.zone_sensor;
  for (const ZoneDetection& detection : observation.zone_detections) {
    filter_.Correct(AlongCorridor(scenario_, [&](const Point& at) {
      const bool inside = std::ranges::any_of(
          scenario_.world.zones, [&](const Zone& zone) { return Contains(zone.area, at); });
      const double rate = inside ? sensor.hit_rate : sensor.false_alarm_rate;
      return detection.detected ? rate : 1 - rate;
    }));
  }
}

double ExactCorridor::TotalVariationFrom(const v1::Histogram& histogram) const {
  std::map<int, double> excess_by_bin;
  for (const v1::Histogram::Bin& bin : histogram.bins()) excess_by_bin[bin.i()] += bin.weight();
  for (size_t i = 0; i < filter_.belief().size(); ++i) {
    excess_by_bin[static_cast<int>((i + 0.5) * kCellM / kBinM)] -= filter_.belief()[i];
  }
  double variation = 0;
  for (const auto& [bin, excess] : excess_by_bin) variation += std::abs(excess) / 2;
  return variation;
}

}  // namespace fleetloc::sim
