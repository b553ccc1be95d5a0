#pragma once

#include <optional>

#include "absl/status/status.h"
#include "core/belief/hypothesis.h"
#include "core/localizer/localizer.h"

namespace fleetloc {

// Returns InvalidArgument for a pose or region that is malformed or lies outside `map_bounds`.
absl::Status CheckPrior(const Prior& prior, const Region& map_bounds);

// A pose that someone gives is a strong prior.
Hypothesis GivenHypothesis(GaussianPose gaussian);

// So is a region that is small and has a heading.
std::optional<GaussianPose> AsPose(const Region& region);

// The most particles that the options allow, all over the free space or the region.
Hypothesis ScatteredHypothesis(const FreeSpace& free_space, const std::optional<Region>& region,
                               const v1::Options& options, Random random);

// Where a robot that was in `region` can be after `moved`.
Region Grown(Region region, const Pose& moved);

}  // namespace fleetloc
