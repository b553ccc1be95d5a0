#pragma once

#include <algorithm>
#include <array>

#include "core/geometry/pose.h"
#include "core/registration/recent_surfaces.h"

namespace fleetloc {

// One update's motion, as a view settled it.
struct Step {
  double unseen_forward() const { return std::clamp(unseen[0], 0.0, 1.0); }
  double unseen_left() const { return std::clamp(unseen[4], 0.0, 1.0); }
  double unseen_turn() const { return std::clamp(unseen[8], 0.0, 1.0); }

  Pose moved;
  // Alignment::prior_share in the base frame: how far it rests on the guess.
  std::array<double, 9> unseen = Alignment{}.prior_share;
  // See Sequel.
  double agreement = 0;
  double slip_cost = 0;
};

struct StepGuesses {
  GaussianPose expected;
  // One of these two is the expected step.
  Pose by_wheels;
  Pose coasted;
  // See WheelCheck, Continuity and View::IndependentCount.
  bool stalled = false;
  double usual_agreement = 0;
  double piece_count = 0;
};

// Aligns a view with the recent surfaces, from the expected step. Alignment is local, so if the
// view agrees less than usual it also starts from where wheels commonly fail.
Step MatchStep(const RecentSurfaces& surfaces, const Pose& local_from_base, const Patches& patches,
               const StepGuesses& guesses);

// Whether a parked robot that seems to be at `to` was pushed, or its gyro has drifted.
inline bool IsPushed(const Pose& from, const Pose& to) { return !Within(from, to, 0.02, 0.005); }

}  // namespace fleetloc
