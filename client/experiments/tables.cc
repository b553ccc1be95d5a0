#include "client/experiments/tables.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/experiments/score.h"
#include "core/base/status_macros.h"

namespace fleetloc::sim {
namespace {

std::string Centimetres(const std::optional<double>& length_m) {
  return length_m ? absl::StrFormat("%.1f cm", 100 * *length_m) : "-";
}

std::string OutOf(const std::optional<int>& count, int runs) {
  return count ? absl::StrCat(*count, "/", runs) : "-";
}

struct Column {
  const char* title;
  const char* meaning;
  std::string (*text)(const Score&);
};

std::vector<Column> ColumnsFor(const Score& first) {
  if (first.distance_from_exact) {
    return {
        {"misplaced", "the share of the last belief that an exact filter has in other bins",
         [](const Score& s) { return absl::StrFormat("%.1f %%", 100 * *s.distance_from_exact); }}};
  }
  std::vector<Column> columns = {
      {"found", "runs that end within 0.5 m of the truth",
       [](const Score& s) { return OutOf(s.found, s.runs); }},
      {"updates", "from the start or the trouble until then (median); 1 is at once",
       [](const Score& s) { return s.updates_to_find ? absl::StrCat(*s.updates_to_find) : "-"; }},
      {"error", "mean distance from the truth once found",
       [](const Score& s) { return Centimetres(s.error_m); }},
      {"wrong", "updates that say tracking while more than 0.5 m off",
       [](const Score& s) { return absl::StrFormat("%.1f %%", 100 * s.confidently_wrong); }}};
  if (first.kept_look_alikes) {
    columns.push_back({"rivals kept", "runs that hold all look-alike places until they differ",
                       [](const Score& s) { return OutOf(s.kept_look_alikes, s.runs); }});
  }
  return columns;
}

// Of several marks, a timeline shows the last in this order.
constexpr absl::string_view kMarks = "=.?~!X";

char MarkOf(const Moment& moment) {
  switch (moment.state) {
    case v1::STATE_TRACKING:
      return moment.right() ? '=' : 'X';
    case v1::STATE_ODOMETRY_ONLY:
      return '.';
    case v1::STATE_AMBIGUOUS:
      return '?';
    case v1::STATE_SEARCHING:
      return '~';
    default:
      return '!';
  }
}

std::string Timeline(const Run& run, size_t updates_per_mark) {
  std::string marks;
  for (size_t i = 0; i < run.moments.size(); ++i) {
    const char mark = MarkOf(run.moments[i]);
    if (i % updates_per_mark == 0) marks.push_back(mark);
    if (kMarks.find(mark) > kMarks.find(marks.back())) marks.back() = mark;
  }
  return marks;
}

}  // namespace

absl::StatusOr<Sheet> CompareFilters(
    const Venue& venue, std::span<const Experiment> experiments, uint64_t first_seed, int runs,
    absl::FunctionRef<void(double done, const std::string& row)> on_progress) {
  const Scenario& scenario = *experiments.front().scenario;
  const int robots_at_once = static_cast<int>(std::thread::hardware_concurrency()) + 1;
  Sheet sheet{.heading = scenario.summary, .rows = {{"experiment", "filter"}}};
  std::vector<Score> scores;
  double done_share = 0;
  for (const Experiment& experiment : experiments) {
    for (const Filter& filter : experiment.filters) {
      on_progress(done_share, experiment.name + ", " + filter.name);
      done_share += 1.0 / (experiments.size() * experiment.filters.size());
      std::vector<Trial> trials(runs);
      for (int i = 0; i < runs; ++i) trials[i] = {&experiment, filter.options, first_seed + i};
      FLEETLOC_ASSIGN_OR_RETURN(const auto done, RunTrials(venue, trials, robots_at_once));
      sheet.rows.push_back({experiment.name, filter.name});
      scores.push_back(ScoreOf(done));
    }
    if (!scenario.robot.landmark_sensor) continue;
    std::vector<Run> done(runs);
    for (int i = 0; i < runs; ++i) done[i] = RunEkf(experiment, first_seed + i);
    sheet.rows.push_back({experiment.name, "EKF"});
    scores.push_back(ScoreOf(done));
  }
  for (const Column& column : ColumnsFor(scores.front())) {
    sheet.rows.front().emplace_back(column.title);
    for (size_t i = 0; i < scores.size(); ++i) sheet.rows[i + 1].push_back(column.text(scores[i]));
    absl::StrAppend(&sheet.legend, column.title, ": ", column.meaning, "\n");
  }
  return sheet;
}

absl::StatusOr<Sheet> ShowFleet(const Venue& venue, std::span<const Experiment> experiments,
                                uint64_t seed) {
  constexpr double kMarkS = 2;
  const Scenario& scenario = *experiments.front().scenario;
  std::vector<Trial> trials;
  for (const Experiment& experiment : experiments) {
    trials.push_back({&experiment, experiment.filters.back().options, seed});
  }
  FLEETLOC_ASSIGN_OR_RETURN(const auto runs, RunTrials(venue, trials, trials.size()));

  Sheet sheet{
      .heading = absl::StrCat(scenario.summary, "\nSimulated robots drive there at once for ",
                              runs.front().moments.size() * scenario.step_s,
                              " s and ask the service where they are."),
      .rows = {{"the robot that", "its state over time", "error", "odometry"}},
      .legend =
          "state:    = tracking, the only one to drive on   ? ambiguous   . odometry only\n"
          "          ~ searching   ! lost   X tracking, but over 0.5 m off\n"
          "error:    mean distance from the true position, once it is found\n"
          "odometry: how far off the wheels alone would have left it\n"};
  for (size_t i = 0; i < runs.size(); ++i) {
    sheet.rows.push_back({experiments[i].story,
                          Timeline(runs[i], std::lround(kMarkS / scenario.step_s)),
                          Centimetres(ScoreOf({&runs[i], 1}).error_m),
                          absl::StrFormat("%.1f m", runs[i].moments.back().odometry_error_m)});
  }
  return sheet;
}

}  // namespace fleetloc::sim
