#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/localizer/hypothesis.h"
#include "core/search/places.h"

namespace fleetloc {

// Where a search looks: around the leader, for a slip, or wherever the robot may be.
enum class SearchScope : uint8_t { kNearby, kEverywhere };

// The hypotheses, and the evidence that decides between them. Weights are natural logarithms.
//
// A hypothesis's weight has two parts. The last scan counts in full, so a robot that stands still
// can be found. Earlier scans count only as far as the robot has moved since the one before, so
// standing still adds no certainty.
struct Contest {
  // Someone's word for a pose counts like a metre or two of driving.
  static constexpr double kRecordOfGivenPose = 15;

  // In metres plus radians.
  static constexpr double kShockMemory = 1.5;

  bool empty() const { return hypotheses.empty(); }
  const Hypothesis& leader() const { return hypotheses.front(); }

  // Call it before the hypotheses take in an update: it files their last scan under the past.
  void CreditPast(double moved_extent);
  // Call it afterwards, for the sensors other than lidars.
  void CreditMarkers(const Measurements& measurements);

  // How well a place must fit to be worth admitting.
  float MisfitToBeat(SearchScope scope) const;
  // Lets in the places that a search found, as far behind the leader as it has earned, and settles.
  void Admit(std::span<const Place> places, SearchScope scope, const v1::Options& options,
             Random random);

  // Chooses the leader, merges hypotheses that have met and drops hopeless ones.
  void Settle();
  // Drops all but the first `count`.
  void Limit(size_t count);

  // Whether the leader has so little to its name that any fair place is a rival.
  bool IsOpen() const;
  // Whether it has fitted well over some distance.
  bool IsProven() const;
  // Whether no rival comes near it.
  bool IsDecided() const;
  // In the hypotheses' order. These are not logarithms, and sum to 1.
  std::vector<double> Weights() const;

  float Misfit(const Fit& fit) const { return MisfitInCrowd(fit, crowd_share); }

  // The leader first.
  std::vector<Hypothesis> hypotheses;
  // The leader has been tracked, and nothing has happened since to unseat it.
  bool established = false;
  // The weight of the leader against a place that no hypothesis stands for. It is capped, because
  // a robot can be carried off at any time.
  double record = 0;
  // The fit fell at a stroke not long ago, as it does when a robot is carried; this much motion
  // remains until that is forgotten.
  double shock_left = 0;
  // The share of the view that unmapped things close by have blocked of late.
  float crowd_share = 0;
  // The last search found more places than can be followed, so the right one may be missing.
  bool overflowed = false;
};

}  // namespace fleetloc
