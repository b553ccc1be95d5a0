#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/localizer/hypothesis.h"
#include "core/search/places.h"

namespace fleetloc {

// The hypotheses, and the evidence that decides between them.
//
// A hypothesis's weight has two parts. The last scan counts in full, so a robot that stands still
// can be found. Earlier scans count only as far as the robot has moved since the one before, so
// standing still adds no certainty.
struct Contest {
  bool empty() const { return hypotheses.empty(); }
  const Hypothesis& leader() const { return hypotheses.front(); }

  // Call it before the hypotheses take in an update: it files their last scan under the past.
  void CreditPast(double moved_extent);
  void CreditMarkers(const Measurements& measurements);

  // Lets in the places that a search found. If the leader is `established`, they must fit better
  // than it does, and they start behind it.
  void Admit(std::span<const Place> places, bool nearby, const v1::Options& options, Random random);

  // Merges hypotheses that have met, drops hopeless ones and chooses the leader.
  void Settle();

  // Drops all but the first `count`.
  void Limit(size_t count);

  // In the hypotheses' order; they sum to 1.
  std::vector<double> Weights() const;
  // Whether no rival comes near the leader.
  bool IsDecided() const;
  // How well a place must fit to be worth admitting.
  float MisfitToBeat(bool nearby) const;
  bool IsOpen() const;
  float Misfit(const Fit& fit) const;
  double ScanDeficit(const Hypothesis& hypothesis) const;
  double LogWeight(const Hypothesis& hypothesis) const;

  // The leader first.
  std::vector<Hypothesis> hypotheses;
  // The leader has been tracked, and nothing has happened since to unseat it.
  bool established = false;
  // The fit fell at a stroke not long ago, as it does when a robot is carried; this much motion
  // remains until that is forgotten.
  double shock_left = 0;
  double record = 0;
  float crowd_share = 0;
  // The last search found more places than can be followed.
  bool overflowed = false;
};

}  // namespace fleetloc
