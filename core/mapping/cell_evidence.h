#pragma once

#include <cstdint>

#include "core/mapping/testimony.h"

namespace fleetloc {

// Who must have seen a change.
enum class Quorum {
  // One robot will do, unless another has just said otherwise.
  kOnePass,
  kTwoPasses,
  kTwoRobots
};

enum class Verdict : uint8_t { kNone, kFree, kOccupied };

// What robots have said of one cell.
//
// A robot's passes add up to one verdict, however many they are. The cell is settled when two
// different robots in a row give the same verdict, so no robot can settle or unsettle it alone.
struct CellEvidence {
  static constexpr int kLargestTally = 2 * Look::kFirmVote;
  static constexpr int kMostHits = 63;

  bool operator==(const CellEvidence&) const = default;

  void Add(const Look& look, uint16_t by_robot);
  // That of the robot which looked last.
  Verdict Latest() const;
  Verdict VerdictBy(Quorum quorum) const;
  // From 0 to 1: how much of what is remembered speaks for `verdict`, less what speaks against it.
  float Persistence(Verdict verdict) const;

  // The robot that looked last, and the sum of its votes.
  uint16_t robot = 0;
  int8_t tally : 4 = 0;
  // That of the robot before it.
  Verdict previous : 2 = Verdict::kNone;
  Verdict settled : 2 = Verdict::kNone;
  // A fading sum over all robots. A surface lies where it peaks.
  uint8_t hits = 0;
};

}  // namespace fleetloc
