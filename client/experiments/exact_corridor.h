#pragma once

#include "client/scenarios/scenario.h"
#include "core/baselines/histogram_filter.h"
#include "fleetloc/v1/belief.pb.h"

namespace fleetloc::sim {

// The true posterior along the door corridor, from a histogram filter with centimetre cells.
class ExactCorridor {
 public:
  static constexpr double kBinM = 0.5;

  // `scenario` is the door corridor, and must outlive this.
  explicit ExactCorridor(const Scenario& scenario);

  void Update(const Observation& observation);

  // The share of the probability that `histogram`, of kBinM, has at the wrong x: from 0 to 1.
  double TotalVariationFrom(const v1::Histogram& histogram) const;

 private:
  const Scenario& scenario_;
  HistogramFilter filter_;
};

}  // namespace fleetloc::sim
