#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "core/belief/hypothesis.h"
#include "core/localizer/floors.h"
#include "core/localizer/localizer.h"

namespace fleetloc {

// Returns InvalidArgument for a pose or region that is malformed or lies on no floor.
absl::Status CheckPrior(const Prior& prior, const Floors& floors);

// A pose that someone gives is a strong prior, on each of these floors.
std::vector<Hypothesis> GivenHypotheses(GaussianPose gaussian, const std::vector<size_t>& floors);

// So is a region that is small and has a heading.
std::optional<GaussianPose> AsPose(const Region& region);

// `count` particles all over a floor's free space, or over the region.
Hypothesis ScatteredHypothesis(const Floors& floors, size_t floor,
                               const std::optional<Region>& region, size_t count, Random random);

// The region that holds only the pose's position.
inline Region RegionAt(const Pose& pose) { return {pose.position(), pose.position()}; }

// Where a robot that was in `region` can be after `moved`.
Region Grown(Region region, const Pose& moved);

}  // namespace fleetloc
