#include "client/report/summary.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "client/report/forward_clock.h"
#include "client/web/encoding.h"

namespace fleetloc::report {
namespace {

template <typename Value>
struct Timed {
  double time_s;
  Value value;
};

// Keeps the page small. The finest that it shows is a millimetre.
double Rounded(double value) { return std::round(value * 1e4) / 1e4; }

// Hands each of at most kMaxPoints runs of neighbouring points to `keep`.
template <typename Value, typename Keep>
void Thin(const std::vector<Timed<Value>>& points, Keep keep) {
  const size_t stride = (points.size() + kMaxPoints - 1) / kMaxPoints;
  for (size_t i = 0; i < points.size(); i += stride) {
    keep(std::span(points).subspan(i, std::min(stride, points.size() - i)));
  }
}

web::Report::Path PathOf(const std::vector<Timed<Pose>>& poses) {
  web::Report::Path path;
  Thin(poses, [&](auto run) {
    const auto& [time_s, pose] = run.back();
    path.add_time_s(Rounded(time_s));
    path.add_x_m(Rounded(pose.x_m));
    path.add_y_m(Rounded(pose.y_m));
    path.add_yaw_rad(Rounded(pose.yaw_rad));
  });
  return path;
}

template <typename Better>
web::Report::Series SeriesOf(const std::vector<Timed<double>>& values, Better better) {
  web::Report::Series series;
  Thin(values, [&](auto run) {
    const auto worst = std::ranges::max_element(run, better, &Timed<double>::value);
    series.add_time_s(Rounded(worst->time_s));
    series.add_values(Rounded(worst->value));
  });
  return series;
}

// The frame that lays the odometry over the first tracked pose, or else over the first guess.
Pose MapFromOdom(const std::vector<Sample>& samples, uint32_t floor) {
  std::optional<Pose> guessed;
  for (const Sample& sample : samples) {
    if (sample.floor != floor || !sample.map_from_base || !sample.odom_from_base) continue;
    const Pose map_from_odom = *sample.map_from_base * Inverse(*sample.odom_from_base);
    if (sample.state == v1::STATE_TRACKING) return map_from_odom;
    if (!guessed) guessed = map_from_odom;
  }
  return guessed.value_or(Pose{});
}

void ExtendStates(v1::State state, double time_s, web::Report& report) {
  auto& spans = *report.mutable_states();
  if (!spans.empty()) spans.rbegin()->set_to_s(time_s);
  if (spans.empty() || spans.rbegin()->state() != state) {
    web::Report::StateSpan& span = *spans.Add();
    span.set_state(state);
    span.set_from_s(time_s);
    span.set_to_s(time_s);
  }
  spans.rbegin()->set_updates(spans.rbegin()->updates() + 1);
}

}  // namespace

web::Report Summarize(const Replay& replay) {
  web::Report report;
  report.set_title(replay.title);
  for (const auto& [label, value] : replay.figures) {
    web::Report::Figure& figure = *report.add_figures();
    figure.set_label(label);
    figure.set_value(value);
  }

  std::vector<Timed<double>> position_errors, heading_errors, fits;
  ForwardClock clock;
  for (const Sample& sample : replay.samples) {
    const double time_s = clock.TimeOf(sample.stamp_s);
    ExtendStates(sample.state, Rounded(time_s), report);
    fits.push_back({time_s, sample.map_fit});
    const std::optional<Pose>& estimate = sample.map_from_base;
    const std::optional<Pose>& reference = sample.map_from_reference;
    if (estimate && reference) {
      position_errors.push_back({time_s, Distance(*estimate, *reference)});
      heading_errors.push_back(
          {time_s, AngleBetween(*estimate, *reference) * 180 / std::numbers::pi});
    }
  }
  *report.mutable_position_error_m() = SeriesOf(position_errors, std::less());
  *report.mutable_heading_error_deg() = SeriesOf(heading_errors, std::less());
  *report.mutable_map_fit() = SeriesOf(fits, std::greater());
  return report;
}

web::Report SummarizeFloor(const Replay& replay, uint32_t floor) {
  const Pose map_from_odom = MapFromOdom(replay.samples, floor);
  std::vector<Timed<Pose>> estimates, odometry, references;
  ForwardClock clock;
  for (const Sample& sample : replay.samples) {
    const double time_s = clock.TimeOf(sample.stamp_s);
    if (sample.floor != floor) continue;
    if (sample.map_from_base) estimates.push_back({time_s, *sample.map_from_base});
    if (sample.map_from_reference) references.push_back({time_s, *sample.map_from_reference});
    if (sample.odom_from_base) odometry.push_back({time_s, map_from_odom * *sample.odom_from_base});
  }
  web::Report report;
  report.set_title(replay.floors[floor].name);
  *report.mutable_map() = web::PictureOf(replay.floors[floor].map);
  *report.mutable_estimate() = PathOf(estimates);
  *report.mutable_odometry() = PathOf(odometry);
  *report.mutable_reference() = PathOf(references);
  return report;
}

}  // namespace fleetloc::report
