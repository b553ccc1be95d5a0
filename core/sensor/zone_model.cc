#include "core/sensor/zone_model.h"

#include <cmath>
#include <utility>
#include <vector>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

ZoneModel::ZoneModel(std::span<const Zone> zones) {
  std::map<std::string, std::vector<Polygon>> areas_by_kind;
  for (const Zone& zone : zones) areas_by_kind[zone.kind].push_back(zone.area);
  for (auto& [kind, areas] : areas_by_kind) areas_by_kind_.emplace(kind, std::move(areas));
}

bool ZoneModel::HasKind(const std::string& kind) const { return areas_by_kind_.contains(kind); }

void ZoneModel::AddLogLikelihoods(std::span<const ZoneDetection> detections,
                                  const v1::ZoneOptions& options, PoseSpan map_from_base,
                                  float* log_likelihoods) const {
  for (const ZoneDetection& detection : detections) {
    const auto areas = areas_by_kind_.find(detection.kind);
    if (areas == areas_by_kind_.end()) continue;
    const auto log_probability = [&](double detection_rate) {
      return static_cast<float>(std::log(detection.detected ? detection_rate : 1 - detection_rate));
    };
    const float inside = log_probability(options.hit_rate());
    const float outside = log_probability(options.false_alarm_rate());
    for (size_t i = 0; i < map_from_base.size; ++i) {
      log_likelihoods[i] += areas->second.Contains(map_from_base[i].position()) ? inside : outside;
    }
  }
}

}  // namespace fleetloc
