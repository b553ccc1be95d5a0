#pragma once

#include "core/sensor/beam_class.h"
#include "core/sensor/view.h"

namespace fleetloc {

// How one sample lies on the map.
struct SampleFit {
  BeamClass beam_class = BeamClass::kHit;
  // How far from a wall a hit may end.
  float tolerance_m = 0;
  // How much further from a wall it ends than the cells explain, in tolerances and squared.
  float miss_sq = 0;
};

// What a view says for a pose: the logarithm of its likelihood there, over its likelihood at the
// best look-alike that another building would offer.
//
// Floors change in patches, so the samples are taken in order through a hidden Markov model of two
// states: here the map holds, or here the floor has changed. Where it has changed, a sample is as
// likely as anywhere. So a contradicted stretch costs once however many beams fall on it, and a
// match counts by how hard it was to foresee: a plain wall says little, a door frame much.
class Evidence {
 public:
  Evidence();

  void Add(const Sample& sample, const SampleFit& fit);
  double LogRatio() const;

 private:
  // The probability that the map holds at the last sample.
  float holds_;
  double ratio_ = 1;
};

}  // namespace fleetloc
