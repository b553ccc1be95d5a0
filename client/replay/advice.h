#pragma once

#include <optional>

#include "fleetloc/v1/belief.pb.h"

namespace fleetloc::replay {

// What a finding means to someone who has not read the manual.
struct Advice {
  // Whole sentences. Findings with one remedy have the same text for it.
  const char* meaning;
  const char* remedy;
  // Sound robots on sound maps have the finding in up to this share of their scans.
  double ordinary_share = 0;
  // Whether it says that the map differs from the site, which presumes that the pose is right.
  bool blames_map = false;
};

// Nothing for a kind that only a newer server knows.
std::optional<Advice> AdviceFor(v1::Finding::Kind kind);

}  // namespace fleetloc::replay
