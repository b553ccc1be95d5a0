#include "core/belief/findings.h"

#include <algorithm>

namespace fleetloc {

void Findings::Age(double elapsed_s) {
  // Stamps may stand still.
  for (double& left : left_s) left = std::max(0.0, left - std::max(elapsed_s, 0.01));
}

std::vector<Finding> Findings::List() const {
  std::vector<Finding> findings;
  for (size_t i = 0; i < left_s.size(); ++i) {
    if (left_s[i] <= 0) continue;
    Finding& finding = findings.emplace_back(Finding{static_cast<Finding::Kind>(i)});
    if (finding.kind == Finding::Kind::kFrozenLidar) finding.lidar_mount = frozen_mount;
  }
  return findings;
}

}  // namespace fleetloc
