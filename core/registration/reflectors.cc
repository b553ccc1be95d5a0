#include "core/registration/reflectors.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "core/geometry/covariance_matrix.h"

namespace fleetloc {
namespace {

// A stray glint falls on a landmark far less than once in e to this many times. But the pose was
// chosen to make it so, and landmarks often stand at even spacings.
constexpr double kEvidencePerMatch = 2.5;
// A glint is of a landmark within this squared Mahalanobis distance, which holds 99 %.
constexpr double kGateSq = 9.2;
// A map's walls and its landmarks disagree by about this much, and so do the times of two scans.
constexpr double kGateSlackM = 0.03;
// Reflectors stand metres apart, so a belief of this spread reaches only one.
constexpr double kWidestMatchedSigmaM = 0.2;
// These keep the time bounded on a map that is crowded with landmarks: the glints that are used,
// the landmarks that each is held against, and the places that are tried within a belief.
constexpr size_t kUsedGlints = 16;
constexpr int kMostCandidates = 16;
constexpr int kMostTrials = 16;
// So many of the most precise glints propose places, and a search tries so many pairs of landmarks.
constexpr size_t kProposingGlints = 4;
constexpr int kMostPairs = 50'000;
// Two glints that are closer give no heading.
constexpr double kShortestPairM = 1;

constexpr double kDeepestReflectorM = 0.15;
constexpr double kMostDepthWeight = 200;

// A glint as one pose would have it, against the landmark that suits it best.
struct GlintMatch {
  Eigen::Matrix<double, 2, 3> slopes;
  Eigen::Vector2d miss_m;
  Point landmark;
  double distance_sq = kGateSq;
};

Eigen::Matrix2d Isotropic(double sigma_m) {
  return sigma_m * sigma_m * Eigen::Matrix2d::Identity();
}

Eigen::Matrix<double, 2, 3> SlopesAt(const Pose& pose, const Point& in_map) {
  return Eigen::Matrix<double, 2, 3>{{1, 0, pose.y_m - in_map.y_m}, {0, 1, in_map.x_m - pose.x_m}};
}

// Calls `visit` for each landmark within the gate.
void VisitMatches(const LandmarkModel& landmarks, const GaussianPose& belief, const Glint& glint,
                  absl::FunctionRef<void(const GlintMatch&)> visit) {
  const Point end = belief.mean * glint.position;
  GlintMatch match{SlopesAt(belief.mean, end)};
  const Eigen::Matrix2d spread =
      match.slopes * ToMatrix(belief.covariance) * match.slopes.transpose() +
      Isotropic(glint.sigma_m) + Isotropic(kGateSlackM);
  const Eigen::Matrix2d information = spread.inverse();
  int tried = 0;
  landmarks.VisitAround(end, 0, std::sqrt(kGateSq * spread.trace()), [&](const Point& landmark) {
    match.landmark = landmark;
    match.miss_m = {landmark.x_m - end.x_m, landmark.y_m - end.y_m};
    match.distance_sq = match.miss_m.dot(information * match.miss_m);
    if (match.distance_sq < kGateSq) visit(match);
    return ++tried < kMostCandidates;
  });
}

GaussianPose Updated(const GaussianPose& belief, const Glint& glint, const GlintMatch& match) {
  const Eigen::Matrix3d prior = ToMatrix(belief.covariance);
  const Eigen::Matrix2d noise = Isotropic(glint.sigma_m);
  const Eigen::Matrix<double, 3, 2> gain =
      prior * match.slopes.transpose() *
      (match.slopes * prior * match.slopes.transpose() + noise).inverse();
  const Eigen::Matrix3d kept = Eigen::Matrix3d::Identity() - gain * match.slopes;
  return {Plus(belief.mean, gain * match.miss_m),
          ToCovariance(kept * prior * kept.transpose() + gain * noise * gain.transpose())};
}

// The pose that lays the line from `a` to `b` on that from `to_a` to `to_b`.
Pose LaidOn(const Point& a, const Point& b, const Point& to_a, const Point& to_b) {
  const auto along = [](const Point& from, const Point& to) {
    const Point middle = Midpoint(from, to);
    return Pose{middle.x_m, middle.y_m, std::atan2(to.y_m - from.y_m, to.x_m - from.x_m)};
  };
  return along(to_a, to_b) * Inverse(along(a, b));
}

// Keeps the best `max_count`, each at a place of its own.
void Rank(const ReflectorFix& fix, size_t max_count, std::vector<ReflectorFix>& best) {
  if (best.size() == max_count && fix.matches <= best.back().matches) return;
  const auto same = std::ranges::find_if(
      best, [&](const ReflectorFix& other) { return IsSamePlace(other.pose.mean, fix.pose.mean); });
  if (same != best.end()) {
    if (same->matches >= fix.matches) return;
    best.erase(same);
  }
  best.insert(std::ranges::upper_bound(best, fix.matches, std::greater(), &ReflectorFix::matches),
              fix);
  if (best.size() > max_count) best.pop_back();
}

}  // namespace

double ReflectorFix::evidence() const { return Reflectors::Evidence(matches); }

void ReflectorDepth::Learn(const ReflectorFix& fix, const std::array<double, 9>& prior_share) {
  const Covariance& sums = fix.directions;
  const double unheld = prior_share[0] * sums.xx + (prior_share[1] + prior_share[3]) * sums.xy +
                        prior_share[4] * sums.yy;
  const double held = sums.xx + sums.yy - unheld;
  // Glints that only the wheels can check would add their noise and no knowledge.
  if (held < 0.3) return;
  weight = std::min(weight + held, kMostDepthWeight);
  depth_m = std::clamp(depth_m + fix.shortfall_m / weight, 0.0, kDeepestReflectorM);
}

void Reflectors::Assign(std::span<const Glint> glints, const ReflectorDepth& depth) {
  glints_.clear();
  if (glints.size() > kMostGlints) return;
  glints_.assign(glints.begin(), glints.end());
  for (Glint& glint : glints_) {
    glint.position.x_m += depth.depth_m * glint.direction.x_m;
    glint.position.y_m += depth.depth_m * glint.direction.y_m;
  }
  std::ranges::stable_sort(glints_, {}, &Glint::sigma_m);
  glints_.resize(std::min(glints_.size(), kUsedGlints));
}

double Reflectors::Evidence(size_t matches) { return kEvidencePerMatch * matches; }

ReflectorFix Reflectors::Fix(const GaussianPose& prior) const {
  ReflectorFix fix{prior};
  if (LargestSigma(prior.covariance) > kWidestMatchedSigmaM) return fix;
  const auto best_match = [&](const Glint& glint) {
    GlintMatch best;
    VisitMatches(landmarks_, fix.pose, glint, [&](const GlintMatch& match) {
      if (match.distance_sq < best.distance_sq) best = match;
    });
    return best;
  };
  // Each match narrows the gate for the worse ones, so a stray glint cannot lead the way.
  std::array<std::pair<double, size_t>, kUsedGlints> order;
  for (size_t i = 0; i < glints_.size(); ++i) order[i] = {best_match(glints_[i]).distance_sq, i};
  std::ranges::sort(std::span(order).first(glints_.size()));
  std::array<std::pair<const Glint*, Point>, kUsedGlints> matched;
  for (size_t k = 0; k < glints_.size() && order[k].first < kGateSq; ++k) {
    const Glint& glint = glints_[order[k].second];
    const GlintMatch match = best_match(glint);
    const auto taken = std::span(matched).first(fix.matches) | std::views::values;
    if (match.distance_sq >= kGateSq || std::ranges::contains(taken, match.landmark)) continue;
    fix.pose = Updated(fix.pose, glint, match);
    matched[fix.matches++] = {&glint, match.landmark};
  }
  for (const auto& [glint, landmark] : std::span(matched).first(fix.matches)) {
    const Point end = fix.pose.mean * glint->position;
    const auto [x, y] = Pose{.yaw_rad = fix.pose.mean.yaw_rad} * glint->direction;
    fix.shortfall_m += x * (landmark.x_m - end.x_m) + y * (landmark.y_m - end.y_m);
    fix.directions = fix.directions + Covariance{.xx = x * x, .xy = x * y, .yy = y * y};
  }
  return fix;
}

std::vector<ReflectorFix> Reflectors::FixesWithin(const GaussianPose& belief,
                                                  size_t least_matches) const {
  constexpr size_t kMostFixes = 3;
  std::vector<ReflectorFix> best;
  if (glints_.size() < least_matches) return best;
  int trials = 0;
  for (const Glint& glint : glints_ | std::views::take(kProposingGlints)) {
    VisitMatches(landmarks_, belief, glint, [&](const GlintMatch& match) {
      if (++trials > kMostTrials) return;
      const ReflectorFix fix = Fix(Updated(belief, glint, match));
      if (fix.matches >= least_matches) Rank(fix, kMostFixes, best);
    });
  }
  std::erase_if(best, [most = best.empty() ? 0 : best.front().matches](const ReflectorFix& fix) {
    return fix.matches < most;
  });
  return best;
}

std::vector<Pose> Reflectors::PosesIn(const std::optional<Region>& region, size_t max_count,
                                      const Executor& executor) const {
  std::vector<ReflectorFix> best;
  int tried = 0;
  const auto try_pair = [&](const Glint& a, const Glint& b) {
    const double apart_m = Distance(a.position, b.position);
    const double sigma_m = std::hypot(a.sigma_m, b.sigma_m, kGateSlackM);
    if (apart_m < kShortestPairM) return;
    for (const Point& first : landmarks_.positions()) {
      if (++tried >= kMostPairs || executor.Interrupted()) return;
      landmarks_.VisitAround(
          first, apart_m - 2 * sigma_m, apart_m + 2 * sigma_m, [&](const Point& second) {
            const Pose pose = LaidOn(a.position, b.position, first, second);
            if (!region || region->Contains(pose)) {
              Rank(Fix({pose, Covariance::FromSigmas(sigma_m, sigma_m / apart_m)}), max_count,
                   best);
            }
            return ++tried < kMostPairs;
          });
    }
  };
  const size_t count = std::min(glints_.size(), kProposingGlints);
  for (size_t b = 1; b < count; ++b) {
    for (size_t a = 0; a < b; ++a) try_pair(glints_[a], glints_[b]);
  }
  std::vector<Pose> poses;
  poses.reserve(best.size());
  for (const ReflectorFix& fix : best) poses.push_back(fix.pose.mean);
  return poses;
}

}  // namespace fleetloc
