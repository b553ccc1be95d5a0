#pragma once

#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/belief/hypothesis.h"

namespace fleetloc {

// Where the robot is: at one of a few places on any floor, or elsewhere. Elsewhere is off the map,
// or where the map has changed past recognition, or at a place that no search has proposed yet. Its
// weight is 1.
//
// The functions below are the whole of the arithmetic. They take a posterior and return the next.
struct Posterior {
  // For log-odds that are out of the question.
  static constexpr double kNever = -100;

  bool empty() const { return hypotheses.empty(); }
  const Hypothesis& leader() const { return hypotheses.front(); }

  // The one whose pose is reported comes first, and then the others by weight.
  std::vector<Hypothesis> hypotheses;
  // The log-odds, against the leader, that the robot was carried to a place which has looked the
  // same since. A view that fits the leader cannot lower them; only a search can, or driving on.
  double log_carried = kNever;
  // The same for a ride in a lift. A lift leads to a place that looks like the one it left, so such
  // a place has nothing to prove for being picked from the whole building.
  double log_ridden = kNever;
  // The weight, against the leader's, of the best place that had to be dropped for lack of room.
  double crowded_out = 0;
  // Whether a pose was given or tracked since the belief was last dropped.
  bool found_before = false;
};

// The log-odds against elsewhere, before its evidence, of a place that a search found in this much
// free space. Evidence is measured against the best look-alike of a building, so only the size of
// the building is left to pay for. Whoever names a region vouches for the map as well.
double LogPriorOfPlace(double area_m2, bool vouched_for = false);

// The log-odds of a pose that is taken for certain until a kidnap is allowed for.
inline constexpr double kLogOddsOfGivenPose = 20;

// The least evidence of a wide hypothesis that has children: the robot may still be at a place that
// the particles missed, or where the floor has changed.
inline constexpr double kEvidenceOfUnfound = -1;

// Moves every hypothesis, and files under its prior the share `novelty` of the last views'
// evidence. So evidence counts once for each surface that comes into view, and waiting adds no
// certainty.
Posterior Predict(Posterior posterior, const GaussianPose& moved, double novelty);

// Moves this share of the weight to elsewhere.
Posterior AllowForKidnap(Posterior posterior, double probability);

// After that, for a robot with several floors: if the kidnap is likely, a lift may have done it.
Posterior AllowForRide(Posterior posterior, double kidnap_probability);

// The hypothesis if the wheels have slipped: wider and less likely.
Hypothesis Slipped(Hypothesis hypothesis);

// For a step that the recent scans hardly vouch for. If the view contradicts the leader, the wheels
// may have slipped: adds a wide hypothesis around the best of each floor, for particles to search.
// What the scans say against a break in them, a negative `break_log_ratio`, counts against a slip
// too, or the pose would follow a room that has been moved on the map.
Posterior AllowForSlip(Posterior posterior, double break_log_ratio);

// For the first view after a kidnap was plausible. A hypothesis that fits it has foretold it, which
// is worth more than being picked by a search for fitting it.
Posterior CreditForesight(Posterior posterior);

// Evidence is measured against the best look-alike of a whole building. The rest of one wide belief
// holds far fewer, so a sharp hypothesis inside it gets its lead over it counted three times.
Posterior FavourNarrowed(Posterior posterior);

// What a child of `parent` at `narrowed` keeps of its prior: the share that lies there, and credit
// for having been foretold. That never costs more than being found by a search of the whole map.
double LogPriorOfChild(const Hypothesis& parent, const GaussianPose& narrowed,
                       double log_prior_of_place);

// Merges hypotheses that have met, drops hopeless ones and all past `max_count`, and chooses the
// leader. The reported pose leaves a place only for one that is far likelier.
Posterior Settle(Posterior posterior, size_t max_count, double log_prior_of_place);

// However badly a hypothesis has fitted, it stays nearly as likely as a place that is new. Settle
// does this for the leader. Without a search, which could bring them back, all of them need it.
Posterior KeepAllInPlay(Posterior posterior, double log_prior_of_place);

// Whether elsewhere is likely enough to look for the robot there.
bool IsInDoubt(const Posterior& posterior);

// Whether a place that no hypothesis stands for could matter. `perfect_evidence` gives the most
// that the last view can give to one.
bool NeedsProposals(const Posterior& posterior, absl::FunctionRef<double()> perfect_evidence,
                    double log_prior_of_place);

// Lets in the places that a search found, which come with their evidence, and settles.
Posterior Admit(Posterior posterior, std::vector<Hypothesis> found, size_t max_count,
                double log_prior_of_place);

// The probability of each hypothesis, in order. With that of elsewhere they sum to 1.
std::vector<double> Probabilities(const Posterior& posterior);
double ProbabilityOfElsewhere(const Posterior& posterior);

// Of all floors but the leader's. The posterior must not be empty.
double ProbabilityOfOtherFloors(const Posterior& posterior);

// Of the hypotheses that `belief` covers, on any floor.
double ProbabilityInside(const Posterior& posterior, const GaussianPose& belief);

// The probability that the robot is within `radius_m` of the leader's pose, given that the leader's
// own ellipse is. The posterior must not be empty.
double ProbabilityNearLeader(const Posterior& posterior, double radius_m);

}  // namespace fleetloc
