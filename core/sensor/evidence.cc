#include "core/sensor/evidence.h"

#include <cmath>

namespace fleetloc {
namespace {

// These were fitted so that the evidence is a calibrated probability between the true place and the
// look-alikes that a search finds, on changed and on wrong maps.

// The share of the surfaces that a map does not show where they are, and how long a stretch is.
constexpr float kChangedShare = 0.38F;
constexpr float kStretchM = 0.9F;
// The probability that all in view has changed. It bounds what one view can say against a pose.
constexpr double kAllChanged = 0.05;

// Where the map holds, how much rarer a miss is than in a look-alike.
constexpr float kMissRatio = 0.08F;
// The same for a standing thing in free space, as people put things down. That excuse fades beyond
// about this range, where a beam that ends early has more likely met a wall.
constexpr float kBlockedRatio = 0.8F;
constexpr float kBlockedRangeM = 10;

// How much commoner a hit is than in a look-alike, less 1, if nothing foretold it.
constexpr float kMostSurprise = 1.05F;
// How far a straight wall may have strayed after each metre, as it ends or bends.
constexpr float kStrayPerM = 0.06F;
// A hit's likelihood falls by e for each so much of its miss squared.
constexpr float kMissSqScale = 0.25F;

// A spot has no neighbours to average its noise away, and seldom falls on a small thing.
constexpr float kMissSqScaleOfSpot = 0.5F;
constexpr float kBlockedRatioOfSpot = 0.2F;

float RatioOfMiss(const Sample& sample, BeamClass beam_class) {
  if (beam_class == BeamClass::kUnmapped) return 1;
  if (beam_class != BeamClass::kBlocked) return kMissRatio;
  const float far_sq = std::pow(sample.beam.range_m / kBlockedRangeM, 2.0F);
  const float near =
      1 - sample.standing * (1 - (sample.spot ? kBlockedRatioOfSpot : kBlockedRatio));
  return kMissRatio + (near - kMissRatio) / (1 + far_sq * far_sq);
}

float RatioOfHit(const Sample& sample, float tolerance_m) {
  const float spread = (sample.irregularity_m + kStrayPerM * sample.gap_m) / (2 * tolerance_m);
  return 1 + spread * kMostSurprise / (spread + kMostSurprise);
}

}  // namespace

Evidence::Evidence() : holds_(1 - kChangedShare) {}

void Evidence::Add(const Sample& sample, const SampleFit& fit) {
  holds_ += sample.gap_m / (sample.gap_m + kStretchM) * (1 - kChangedShare - holds_);

  const float scale = sample.spot ? kMissSqScaleOfSpot : kMissSqScale;
  float match = fit.miss_sq == 0 ? 1 : std::exp(-std::min(fit.miss_sq, 4.0F) / scale);
  // It passed through one obstacle and ended on another, so the first has likely been moved.
  constexpr float kPassedToWall = 0.8F;
  if (fit.beam_class == BeamClass::kThroughWall) match *= kPassedToWall;
  const float where_it_holds = match * RatioOfHit(sample, fit.tolerance_m) +
                               (1 - match) * RatioOfMiss(sample, fit.beam_class);

  const float ratio = holds_ * where_it_holds + (1 - holds_);
  holds_ *= where_it_holds / ratio;
  ratio_ *= ratio;
}

double Evidence::LogRatio() const { return std::log((1 - kAllChanged) * ratio_ + kAllChanged); }

}  // namespace fleetloc
