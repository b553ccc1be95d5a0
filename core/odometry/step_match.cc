#include "core/odometry/step_match.h"

#include <numeric>

#include "absl/container/inlined_vector.h"
#include "core/geometry/covariance_matrix.h"

namespace fleetloc {
namespace {

// What a patch that disagrees costs a guess, as a negative log-likelihood, and how many count.
constexpr double kDisagreementCost = 2.5;
constexpr double kMostCountedPatches = 40;
// The drop in agreement that makes the wheels suspect.
constexpr double kSuspectDrop = 0.03;
// The share of that drop which their failure must make good.
constexpr double kExplainedShare = 0.5;
// After a drop of this much, a view with so many pieces is tried at other headings too.
constexpr double kFewestPiecesToTurn = 8;
constexpr double kFailedDrop = 0.15;
constexpr double kHeadingStepRad = 0.07;
constexpr int kMostHeadingSteps = 5;
// The log-odds against their having failed, and the same once they have stalled.
constexpr double kFailureCost = 7;
constexpr double kStalledFailureCost = 1.5;

}  // namespace

Step MatchStep(const RecentSurfaces& surfaces, const Pose& local_from_base, const Patches& patches,
               const StepGuesses& guesses) {
  const Covariance spread = Rotated(guesses.expected.covariance, local_from_base.yaw_rad);
  const double counted = std::min<double>(
      std::reduce(patches.weights, patches.weights + patches.size), kMostCountedPatches);
  const auto cost_of = [&](const Alignment& alignment) {
    return kDisagreementCost * counted * (1 - alignment.agreement) + alignment.prior_cost;
  };

  Alignment best = surfaces.Align(patches, {local_from_base * guesses.expected.mean, spread});
  double least_cost = cost_of(best);
  absl::InlinedVector<Pose, 8> tried = {guesses.expected.mean,
                                        Between(local_from_base, best.pose.mean)};
  const auto consider = [&](const Pose& guess, double prior_cost, bool must_be_seen) {
    const auto same_basin = [&](const Pose& other) { return Within(other, guess, 0.05, 0.03); };
    if (std::ranges::any_of(tried, same_basin)) return;
    tried.push_back(guess);
    const Alignment other = surfaces.Align(patches, {local_from_base * guess, spread});
    // Along a corridor, people who walk with the robot would favour one guess or another.
    // So a failure must also explain most of the drop.
    const bool seen =
        other.prior_share[0] + other.prior_share[4] < 0.8 &&
        other.agreement > std::lerp(best.agreement, guesses.usual_agreement, kExplainedShare);
    if (cost_of(other) + prior_cost >= least_cost || (must_be_seen && !seen)) return;
    best = other;
    least_cost = cost_of(other) + prior_cost;
  };

  // Wheels that were overruled win a tie.
  const Pose& wheels = guesses.by_wheels;
  consider(wheels, -1, /*must_be_seen=*/false);
  if (guesses.stalled) consider(guesses.coasted, kStalledFailureCost, /*must_be_seen=*/false);
  if (best.agreement < guesses.usual_agreement - kSuspectDrop) {
    // They stopped counting, spun in place, or have the sign of the drive or of the turn wrong.
    for (const Pose& guess :
         {guesses.coasted, Pose{}, Pose{-wheels.x_m, -wheels.y_m, wheels.yaw_rad},
          Pose{wheels.x_m, wheels.y_m, -wheels.yaw_rad}}) {
      consider(guess, kFailureCost, /*must_be_seen=*/true);
    }
  }
  // In a fast turn, odometry that is a little late is far off in heading.
  for (int steps = 1; steps <= kMostHeadingSteps && guesses.piece_count > kFewestPiecesToTurn &&
                      best.agreement < guesses.usual_agreement - kFailedDrop;
       ++steps) {
    for (const int signed_steps : {steps, -steps}) {
      consider(guesses.expected.mean * Pose{.yaw_rad = signed_steps * kHeadingStepRad},
               kFailureCost, /*must_be_seen=*/false);
    }
  }

  Step step{.moved = Between(local_from_base, best.pose.mean),
            .agreement = best.agreement,
            .slip_cost = best.prior_cost};
  const Eigen::Matrix3d turn = Rotation(local_from_base.yaw_rad);
  Eigen::Matrix3d::Map(step.unseen.data()) =
      turn.transpose() * Eigen::Matrix3d::Map(best.prior_share.data()) * turn;
  return step;
}

}  // namespace fleetloc
