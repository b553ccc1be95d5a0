#include "core/mapping/cell_evidence.h"

#include <algorithm>
#include <cstdlib>

namespace fleetloc {

void CellEvidence::Add(const Look& look, uint16_t by_robot) {
  if (!look.in_view()) return;
  hits = std::min((3 * hits + 1) / 4 + look.hits(), kMostHits);
  if (look.vote() == 0) return;
  if (by_robot != robot) {
    // A glimpse does not displace a verdict.
    if (std::abs(look.vote()) < Look::kFirmVote && Latest() != Verdict::kNone) return;
    previous = Latest();
    robot = by_robot;
    tally = 0;
  }
  tally = std::clamp(tally + look.vote(), -kLargestTally, kLargestTally);
  if (previous != Verdict::kNone && previous == Latest()) settled = previous;
}

Verdict CellEvidence::Latest() const {
  if (std::abs(tally) < Look::kFirmVote) return Verdict::kNone;
  return tally > 0 ? Verdict::kOccupied : Verdict::kFree;
}

Verdict CellEvidence::VerdictBy(Quorum quorum) const {
  // A robot that is alone overrules the others, once it has been by often enough.
  if (quorum == Quorum::kTwoPasses) return std::abs(tally) > Look::kFirmVote ? Latest() : settled;
  const bool unopposed = settled == Verdict::kNone && previous == Verdict::kNone;
  return quorum == Quorum::kOnePass && unopposed ? Latest() : settled;
}

float CellEvidence::Persistence(Verdict verdict) const {
  const int for_it =
      (verdict == Verdict::kOccupied ? tally : -tally) + (settled == verdict ? Look::kFirmVote : 0);
  return std::clamp(static_cast<float>(for_it) / kLargestTally, 0.0F, 1.0F);
}

}  // namespace fleetloc
