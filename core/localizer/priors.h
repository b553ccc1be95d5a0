#pragma once

#include <optional>

#include "absl/status/status.h"
#include "core/localizer/hypothesis.h"
#include "core/localizer/localizer.h"

namespace fleetloc {

// Returns InvalidArgument for a pose or region that is malformed or lies outside `map_bounds`.
absl::Status CheckPrior(const Prior& prior, const Region& map_bounds);

// Each starts with the most particles that the options allow.
Hypothesis InitialHypothesis(GaussianPose gaussian, const v1::Options& options, Random random);
Hypothesis ScatteredHypothesis(const FreeSpace& free_space, const std::optional<Region>& region,
                               const v1::Options& options, Random random);

// Where a robot may be whose wheels have slipped.
Region Surroundings(const GaussianPose& believed);

// Where a robot that was in `region` can be after `moved`.
Region Grown(Region region, const Pose& moved);

}  // namespace fleetloc
