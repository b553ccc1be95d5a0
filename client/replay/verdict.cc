#include "client/replay/verdict.h"

#include <algorithm>
#include <functional>
#include <numbers>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/replay/advice.h"
#include "proto/names.h"

namespace fleetloc::replay {
namespace {

// Shares of the scans that are `tracking`: of all, and of those since the robot was found.
constexpr double kUsableShare = 0.5;
constexpr double kSteadyShare = 0.97;
// On average, real maps explain about 90 % of a scan, and the best places on wrong ones about half.
constexpr double kWrongMapFit = 0.7;
// Of the time. Any real map has a few spots that fit badly, which a steady run need not mend.
constexpr double kOrdinaryMisfitShare = 0.01;
constexpr size_t kMisfitsShown = 5;

using Sentences = std::vector<std::string>;

// Indents later lines as far as `lead`. A command between backquotes stays on one line.
std::string Wrapped(const std::string& lead, const std::string& text) {
  constexpr size_t kColumns = 80;
  Sentences words;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (!words.empty() && (word == "%" || std::ranges::count(words.back(), '`') % 2 == 1)) {
      absl::StrAppend(&words.back(), " ", word);
    } else {
      words.emplace_back(word);
    }
  }
  std::string lines;
  std::string line = lead + words.front();
  for (const std::string& word : words | std::views::drop(1)) {
    if (line.size() + 1 + word.size() <= kColumns) {
      absl::StrAppend(&line, " ", word);
    } else {
      absl::StrAppend(&lines, line, "\n");
      line = std::string(lead.size(), ' ') + word;
    }
  }
  return absl::StrCat(lines, line, "\n");
}

std::string Listed(const std::string& heading, const Sentences& items) {
  if (items.empty()) return "";
  std::string text = absl::StrCat("\n", heading, "\n");
  for (const std::string& item : items) text += Wrapped("  - ", item);
  return text;
}

std::string Percent(size_t count, size_t all) {
  if (count > 0 && count * 1000 < all) return "under 0.1 %";
  return absl::StrFormat("%.1f %%", 100.0 * count / all);
}

std::string MountText(const v1::Pose& mount) {
  return absl::StrFormat("x %.3f m, y %.3f m, yaw %.1f deg", mount.x_m(), mount.y_m(),
                         mount.yaw_rad() * 180 / std::numbers::pi);
}

// The finding that has the same cause, and what the place looked like.
std::pair<v1::Finding::Kind, const char*> Explained(Misfit::Cause cause) {
  switch (cause) {
    case Misfit::Cause::kThroughWalls:
      return {v1::Finding::KIND_STALE_MAP, "mapped things are gone"};
    case Misfit::Cause::kBlocked:
      return {v1::Finding::KIND_BLOCKED_VIEW, "new things are in the way"};
    case Misfit::Cause::kUnmapped:
      return {v1::Finding::KIND_MISSING_MAP, "not on the map"};
  }
  std::unreachable();
}

class VerdictWriter {
 public:
  explicit VerdictWriter(const RunSummary& run)
      : run_(run),
        tracked_(run.rows_in(v1::STATE_TRACKING)),
        usable_(tracked_ >= kUsableShare * run.rows()),
        steady_(usable_ && tracked_ >= kSteadyShare * run.rows_since_found() &&
                run.rows_in(v1::STATE_LOST) == 0),
        wrong_map_(!usable_ && run.mean_map_fit().value_or(1) < kWrongMapFit) {}

  std::string Write() {
    ExplainFindings();
    // On a wrong map, no pose means anything.
    if (wrong_map_) {
      SuggestAnotherMap();
    } else {
      ExplainMisfits();
    }
    if (!steady_ && steps_.empty()) SuggestByState();
    if (run_.refused_rows() > 0)
      Suggest("Mend what got scans refused; the notes above name the cause.");
    const bool good = steady_ && steps_.empty();
    Suggest(good ? "Check the lidars' mounts, since a small error in one does not show here: "
                   "`fleetloc calibrate --map FILE --log PATH`."
                 : "See the run on the map, with --report run.html.");
    return absl::StrCat(
        Wrapped("", Headline(good)), Listed("Findings", findings_),
        Listed("Where the map fitted badly (the robot's position on the map)", misfits_),
        Listed("What to try next", steps_));
  }

 private:
  std::string Headline(bool good) const {
    std::string text = "Verdict: ";
    if (wrong_map_) {
      text += "the log does not fit this map.";
    } else if (!usable_) {
      text += "not localized well enough to drive on.";
    } else {
      text += good ? "good." : "localized, with things to check.";
    }
    if (!run_.found_s()) {
      text += " The robot was never tracked.";
    } else if (!usable_ || *run_.found_s() < 1) {
      absl::StrAppend(&text, " The robot was tracked in ", Percent(tracked_, run_.rows()),
                      " of the scans.");
    } else {
      absl::StrAppendFormat(
          &text, " The robot was found after %.0f s, and tracked in %s of the scans from then on.",
          *run_.found_s(), Percent(tracked_, run_.rows_since_found()));
    }
    if (const std::optional<double> fit = run_.mean_map_fit()) {
      absl::StrAppendFormat(&text, " The map explained %.0f %% of what it saw%s.", 100 * *fit,
                            wrong_map_ ? ", where the right map explains about 90 %" : "");
    }
    if (const auto& lapse = run_.longest_lapse(); lapse && !steady_ && !wrong_map_) {
      absl::StrAppendFormat(
          &text,
          " The longest break in tracking began %.0f s into the log, at %s, and lasted %.1f s.",
          lapse->from_s, PlaceText(lapse->map_from_base.position(), lapse->map), lapse->duration_s);
    }
    return text;
  }

  std::string PlaceText(const Point& place, const std::string& map) const {
    return absl::StrFormat("(%.1f, %.1f)%s", place.x_m, place.y_m,
                           run_.rows_by_map().size() > 1 ? " on " + map : "");
  }

  void Suggest(const std::string& step) {
    if (std::ranges::count(steps_, step) == 0) steps_.push_back(step);
  }

  void SuggestAnotherMap() {
    Suggest("Check that the map is of this site and floor, is up to date and is not mirrored.");
    Suggest("Check its resolution and its walls with `fleetloc map info FILE`.");
    Suggest("If the map is right, say where the robot starts, with --initial-pose=X,Y,YAW.");
  }

  // For a run whose trouble no finding explains.
  void SuggestByState() {
    const size_t unchecked = run_.rows_in(v1::STATE_ODOMETRY_ONLY) -
                             std::min(run_.rows_in(v1::STATE_ODOMETRY_ONLY), run_.refused_rows());
    const size_t unsure = run_.rows() - tracked_ - run_.rows_in(v1::STATE_ODOMETRY_ONLY);
    if (unchecked > unsure) {
      Suggest(
          "Too little was in view to pin the pose down, as in a bare aisle or an open hall. Add "
          "landmarks there or, if a looser pose will do, raise tracking.bound_m with --set.");
    } else if (run_.rows_since_found() - tracked_ > run_.rows() - run_.rows_since_found()) {
      if (unsure > 0) Suggest("Compare the map with the site where tracking broke off.");
    } else if (unsure > 0) {
      Suggest(
          "The robot saw too little to be sure of its place. Say where it starts, with "
          "--initial-pose=X,Y,YAW, or record a longer drive.");
    }
  }

  bool IsOrdinary(v1::Finding::Kind kind) const {
    const std::optional<Advice> advice = AdviceFor(kind);
    return !advice || run_.rows_with(kind) <= advice->ordinary_share * run_.rows();
  }

  void ExplainFindings() {
    std::vector<v1::Finding::Kind> kinds;
    std::ranges::copy(run_.findings() | std::views::keys, std::back_inserter(kinds));
    std::ranges::stable_sort(kinds, std::greater(),
                             [&](v1::Finding::Kind kind) { return run_.rows_with(kind); });
    // A brief finding may meet a loss by chance, so it is blamed only if nothing else explains
    // that.
    const bool blame_brief = !wrong_map_ && std::ranges::all_of(kinds, [&](v1::Finding::Kind kind) {
      return IsOrdinary(kind);
    });
    Sentences brief;
    for (const v1::Finding::Kind kind : kinds) {
      const RunSummary::FindingTally& tally = run_.findings().at(kind);
      const std::optional<Advice> advice = AdviceFor(kind);
      if (!advice || (wrong_map_ && advice->blames_map)) continue;
      if (IsOrdinary(kind) && !(blame_brief && tally.came_with_loss)) {
        brief.push_back(FindingName(kind));
        continue;
      }
      std::string text =
          absl::StrFormat("%s (%s: %s of the scans, first at %.0f s.)", advice->meaning,
                          FindingName(kind), Percent(tally.rows, run_.rows()), tally.first_s);
      for (const v1::Finding& lidar : tally.lidars) {
        absl::StrAppend(&text, " The lidar stated at ", MountText(lidar.lidar_mount()),
                        lidar.has_measured_mount()
                            ? " seems to be at " + MountText(lidar.measured_mount())
                            : " is affected",
                        ".");
      }
      findings_.push_back(std::move(text));
      Suggest(advice->remedy);
    }
    if (!brief.empty()) {
      findings_.push_back(absl::StrCat(
          "No more often than on sound robots and maps: ", absl::StrJoin(brief, ", "), "."));
    }
  }

  void ExplainMisfits() {
    const std::vector<Misfit> places = run_.misfits().List();
    const double misfit_s = std::ranges::fold_left(
        places | std::views::transform(&Misfit::duration_s), 0.0, std::plus());
    const bool harmless = steady_ && misfit_s < kOrdinaryMisfitShare * run_.duration_s();
    for (const Misfit& place : places | std::views::take(kMisfitsShown)) {
      const auto [kind, cause] = Explained(place.cause());
      misfits_.push_back(absl::StrFormat("%s for %.0f s, first at %.0f s: %.0f %% fit; %s.",
                                         PlaceText({place.x_m, place.y_m}, place.map),
                                         place.duration_s, place.first_s, 100 * place.map_fit,
                                         cause));
      if (!harmless) Suggest(AdviceFor(kind)->remedy);
    }
    if (places.size() > kMisfitsShown) {
      misfits_.push_back(absl::StrCat("And ", places.size() - kMisfitsShown, " more."));
    }
  }

  const RunSummary& run_;
  const size_t tracked_;
  const bool usable_;
  const bool steady_;
  const bool wrong_map_;

  Sentences findings_;
  Sentences misfits_;
  Sentences steps_;
};

}  // namespace

std::string FormatVerdict(const RunSummary& run) { return VerdictWriter(run).Write(); }

}  // namespace fleetloc::replay
