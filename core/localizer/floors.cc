#include "core/localizer/floors.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// A map may end at its outer walls, with the robot's charger just beyond.
constexpr double kOffMapToleranceM = 5;

bool LiesOn(const Region& box, const Region& map) {
  return box.min.x_m <= map.max.x_m + kOffMapToleranceM &&
         box.max.x_m >= map.min.x_m - kOffMapToleranceM &&
         box.min.y_m <= map.max.y_m + kOffMapToleranceM &&
         box.max.y_m >= map.min.y_m - kOffMapToleranceM;
}

}  // namespace

Floors::Floors(std::vector<std::shared_ptr<const PreparedMap>> maps, const v1::Options& options,
               const Scans& scans, const Executor& executor)
    : options_(options), scans_(scans), executor_(executor) {
  for (std::shared_ptr<const PreparedMap>& map : maps) floors_.push_back(FloorOf(std::move(map)));
}

std::unique_ptr<Floors::Floor> Floors::FloorOf(std::shared_ptr<const PreparedMap> map) const {
  const MapTables& tables = map->tables();
  auto floor = std::make_unique<Floor>(std::move(map), Measurements(tables, options_, scans_));
  floor->measurements.Configure(executor_);
  return floor;
}

bool Floors::AnyMap(const auto& predicate) const {
  return std::ranges::any_of(floors_,
                             [&](const auto& floor) { return predicate(floor->map->tables()); });
}

void Floors::Configure() {
  for (const std::unique_ptr<Floor>& floor : floors_) floor->measurements.Configure(executor_);
}

void Floors::SetMap(size_t floor, std::shared_ptr<const PreparedMap> map) {
  floors_.at(floor) = FloorOf(std::move(map));
}

absl::Status Floors::CheckSensors(const Observation& observation) const {
  const auto lacking = [&](const auto&... words) {
    return absl::FailedPreconditionError(absl::StrCat("the update has ", words...));
  };
  if (!observation.scans.empty() && !HaveWalls()) {
    return lacking("scans, but ", size() == 1 ? "the map" : "one of the maps",
                   " has no grid or floor plan");
  }
  const char* const have_no = size() == 1 ? "the map has no " : "the maps have no ";
  if (!observation.sightings.empty() && !HaveLandmarks()) {
    return lacking("sightings, but ", have_no, "landmarks");
  }
  for (const ZoneDetection& detection : observation.zone_detections) {
    if (AnyMap([&](const MapTables& map) { return map.zones().HasKind(detection.kind); })) continue;
    return lacking("a zone detection of kind \"", detection.kind, "\", but ", have_no,
                   "zones of that kind");
  }
  return absl::OkStatus();
}

void Floors::Assign(const Observation& observation, const ReflectorDepth& depth) {
  sightings_.clear();
  std::ranges::copy_if(
      observation.sightings, std::back_inserter(sightings_), [&](const Sighting& sighting) {
        return AnyMap([&](const MapTables& map) { return map.landmarks().Knows(sighting); });
      });
  has_zone_detections_ = !observation.zone_detections.empty();
  for (const std::unique_ptr<Floor>& floor : floors_) {
    floor->measurements.Assign(sightings_, observation.zone_detections, depth);
  }
}

bool Floors::HaveWalls() const {
  return !AnyMap([](const MapTables& map) { return !map.has_walls(); });
}

bool Floors::HaveLandmarks() const {
  return AnyMap([](const MapTables& map) { return !map.landmarks().positions().empty(); });
}

bool Floors::UseSearch() const {
  return options_.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH && HaveWalls();
}

std::vector<size_t> Floors::Under(const std::optional<Region>& region) const {
  std::vector<size_t> under;
  for (size_t floor = 0; floor < size(); ++floor) {
    if (!region || LiesOn(*region, map(floor).free_space().bounds())) under.push_back(floor);
  }
  return under;
}

}  // namespace fleetloc
