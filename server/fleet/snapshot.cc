#include "server/fleet/snapshot.h"

#include <cmath>

#include "proto/convert.h"
#include "server/fleet/messages.h"

namespace fleetloc::server {
namespace {

void FillScanView(const std::vector<ClassifiedBeam>& beams, v1::ScanView& view) {
  static_assert(static_cast<int>(BeamClass::kUnmapped) + v1::BEAM_CLASS_HIT ==
                v1::BEAM_CLASS_UNMAPPED);
  for (const ClassifiedBeam& beam : beams) {
    view.add_x_m(beam.end.x_m);
    view.add_y_m(beam.end.y_m);
    view.add_classes(
        static_cast<v1::BeamClass>(static_cast<int>(beam.beam_class) + v1::BEAM_CLASS_HIT));
  }
}

void FillHistogram(const WeightedPoses& particles, double bin_m, v1::Histogram& histogram) {
  histogram.set_bin_m(bin_m);
  for (const HistogramBin& bin : Histogram(particles, bin_m)) {
    v1::Histogram::Bin& message = *histogram.add_bins();
    message.set_i(bin.i);
    message.set_j(bin.j);
    message.set_weight(bin.weight);
  }
}

}  // namespace

int64_t BytesToDescribe(const Snapshot& snapshot, const v1::GetBeliefRequest& request) {
  // The snapshot's particles, a copy to work on, and those of the message.
  constexpr int64_t kBytesPerParticle = 64;
  // Each particle may have a bin of its own.
  constexpr int64_t kBytesPerBin = 96;
  return snapshot.belief.particles.size() *
         (kBytesPerParticle + (request.histogram_bin_m() > 0 ? kBytesPerBin : 0));
}

v1::Belief DescribeBelief(const Snapshot& snapshot, const v1::GetBeliefRequest& request) {
  v1::Belief message;
  message.set_epoch(snapshot.epoch);
  message.set_sequence(snapshot.sequence);
  message.set_map(snapshot.map);
  const Estimate& estimate = snapshot.belief.estimate;
  Fill(estimate, *message.mutable_estimate());
  message.mutable_estimate()->set_map(snapshot.floors[estimate.floor]);
  for (const Cluster& cluster : snapshot.belief.clusters) {
    v1::Cluster& added = *message.add_clusters();
    added.set_weight(cluster.weight);
    *added.mutable_mean() = ToProto(cluster.mean);
    *added.mutable_covariance() = ToProto(cluster.covariance);
    if (cluster.floor != estimate.floor) added.set_map(snapshot.floors[cluster.floor]);
  }

  const WeightedPoses& particles = snapshot.belief.particles;
  if (particles.size() > 0) {
    const GaussianPose overall = MeanAndCovariance(particles);
    *message.mutable_mean() = ToProto(overall.mean);
    message.set_spread_m(std::sqrt(overall.covariance.xx + overall.covariance.yy));
  }
  if (request.max_particles() > 0) {
    Fill(Thin(particles, request.max_particles()), *message.mutable_particles());
  }
  if (request.include_scan()) FillScanView(*snapshot.scan, *message.mutable_scan());
  for (const v1::Region& region : request.regions()) {
    message.add_region_probabilities(ProbabilityOf(particles, FromProto(region)));
  }
  if (request.histogram_bin_m() > 0) {
    FillHistogram(particles, request.histogram_bin_m(), *message.mutable_histogram());
  }
  return message;
}

}  // namespace fleetloc::server
