#include "client/experiments/score.h"

#include <algorithm>
#include <vector>

namespace fleetloc::sim {

Score ScoreOf(std::span<const Run> runs) {
  constexpr size_t kLeastRightUpdates = 5;
  Score score{.runs = static_cast<int>(runs.size())};
  std::vector<int> updates_to_find;
  double error_sum_m = 0;
  size_t right_updates = 0;
  for (const Run& run : runs) {
    const std::span<const Moment> moments = run.scored();
    const std::span right(
        std::ranges::find_if_not(moments.rbegin(), moments.rend(), &Moment::right).base(),
        moments.end());
    if (right.size() >= kLeastRightUpdates) {
      updates_to_find.push_back(static_cast<int>(moments.size() - right.size()) + 1);
      for (const Moment& moment : right) error_sum_m += moment.error_m;
      right_updates += right.size();
    }
    score.confidently_wrong += std::ranges::count_if(moments, &Moment::confidently_wrong) /
                               static_cast<double>(moments.size() * runs.size());
    if (run.kept_look_alikes) {
      score.kept_look_alikes = score.kept_look_alikes.value_or(0) + *run.kept_look_alikes;
    }
    if (run.distance_from_exact) {
      score.distance_from_exact =
          score.distance_from_exact.value_or(0) + *run.distance_from_exact / runs.size();
    }
  }
  score.found = static_cast<int>(updates_to_find.size());
  std::ranges::sort(updates_to_find);
  if (score.found > score.runs / 2) score.updates_to_find = updates_to_find[score.runs / 2];
  if (score.found > 0) score.error_m = error_sum_m / right_updates;
  return score;
}

}  // namespace fleetloc::sim
