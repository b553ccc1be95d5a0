#include <gmock/gmock.h>

#include <bit>
#include <limits>

#include "core/baselines/landmark_ekf.h"
#include "core/sensor/landmark_model.h"
#include "core/sensor/zone_model.h"
#include "hwy/targets.h"
#include "tests/textbook/by_hand.h"

namespace fleetloc {
namespace {

std::vector<float> SightingScores(const LandmarkModel& model, const Sighting& sighting,
                                  const v1::LandmarkOptions& options, const Particles& particles) {
  std::vector<float> scores(particles.log_weights.size());
  model.AddLogLikelihoods({&sighting, 1}, options, particles.poses(), scores.data());
  scores.resize(particles.size);
  return scores;
}

// The definition, looking at every landmark.
double PlainLogFit(const std::vector<Landmark>& landmarks, const Sighting& sighting,
                   const v1::LandmarkOptions& options, const Pose& pose) {
  double best = -std::numeric_limits<double>::infinity();
  for (const Landmark& landmark : landmarks) {
    if (sighting.id && sighting.id != landmark.id) continue;
    const Point seen = Inverse(pose) * landmark.position;
    double misfit = 0;
    if (const auto range_m = sighting.range_m) {
      const double sigma_m = options.range_sigma_m() + options.range_sigma_fraction() * *range_m;
      misfit += std::pow((*range_m - std::hypot(seen.x_m, seen.y_m)) / sigma_m, 2);
    }
    if (sighting.bearing_rad) {
      const double error_rad = WrapAngle(*sighting.bearing_rad - std::atan2(seen.y_m, seen.x_m));
      misfit += std::pow(error_rad / options.bearing_sigma_rad(), 2);
    }
    best = std::max(best, -misfit / 2);
  }
  return best;
}

void ExpectBestOfManyLandmarks(double outlier_probability) {
  constexpr double kAboveFloor = -20;
  // As far out as map coordinates in UTM.
  constexpr Point kOrigin{500000, 4000000};
  Random random(1);
  std::vector<Landmark> landmarks;
  landmarks.reserve(300);
  for (uint32_t i = 0; i < 300; ++i) {
    // One landmark has id 0, four have id 3, and 128 have id 8.
    landmarks.push_back(
        {std::bit_width(i),
         {kOrigin.x_m + random.Uniform(-40, 40), kOrigin.y_m + random.Uniform(-40, 40)}});
  }
  const LandmarkModel model(landmarks);
  v1::LandmarkOptions options;
  options.set_outlier_probability(outlier_probability);
  for (const double spread_m : {0.2, 30.0}) {
    const Particles particles = SampleGaussian(
        {{kOrigin.x_m, kOrigin.y_m, 3}, Covariance::FromSigmas(spread_m, spread_m / 10)}, 21,
        random);
    for (const std::optional<uint32_t> id : {std::optional<uint32_t>(), {0}, {3}, {8}}) {
      for (const Sighting& sighting : {Sighting{id, 6, 0.4}, {id, 6, {}}, {id, {}, -3}}) {
        const std::vector<float> scores = SightingScores(model, sighting, options, particles);
        for (size_t i = 0; i < particles.size; ++i) {
          const Pose pose = particles.poses()[i];
          const double plain = PlainLogFit(landmarks, sighting, options, pose);
          if (outlier_probability == 0 || plain > kAboveFloor) {
            ASSERT_NEAR(scores[i], plain, 1e-3 * (1 - plain));
          } else {
            ASSERT_LT(scores[i], kAboveFloor + 0.1);
          }
          ASSERT_EQ(model.Explains(sighting, options, pose), plain > -4.5);
        }
      }
    }
  }
}

TEST(LandmarkModelTest, FindsTheBestOfManyLandmarksOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    ExpectBestOfManyLandmarks(0);
    ExpectBestOfManyLandmarks(1e-12);
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(LandmarkModelTest, AFalseSightingCostsEveryPoseTheSame) {
  const LandmarkModel model(std::array{Landmark{1, {3, 0}}});
  const std::vector<float> scores =
      SightingScores(model, {1, 3, 0}, {}, ParticlesAt({{0, 0, 0}, {-9, 0, 1}, {500, 70, 0}}));
  EXPECT_NEAR(scores[0], 0, 1e-5);
  EXPECT_LT(scores[1], -5);
  EXPECT_GT(scores[1], -20);
  EXPECT_FLOAT_EQ(scores[1], scores[2]);
}

TEST(LandmarkModelTest, SkipsAnIdThatTheMapLacks) {
  const LandmarkModel model(std::array{Landmark{1, {3, 0}}, Landmark{{}, {0, 3}}});
  EXPECT_FALSE(model.Knows({2, 3, 0}));
  EXPECT_TRUE(model.Knows({{}, 3, 0}));
  EXPECT_THAT(SightingScores(model, {2, 3, 0}, {}, ParticlesAlongX({0, 9})), testing::Each(0));
}

TEST(ZoneModelTest, TellsKindsApartAmongManyZones) {
  std::vector<Zone> zones;
  for (int i = 0; i < 1000; ++i) {
    const double x_m = i;
    zones.push_back({i % 2 == 0 ? "tag" : "door", {{x_m, -1}, {x_m + 0.8, -1}, {x_m, 1}}});
  }
  const ZoneModel model(zones);
  EXPECT_FALSE(model.HasKind("lift"));
  // In a tag, in its bounding box only, and in a door.
  Particles particles = ParticlesAlongX({700.2, 700.6, 701.2});
  model.AddLogLikelihoods(std::array{ZoneDetection{"tag", true}, ZoneDetection{"door", false}}, {},
                          particles.poses(), particles.log_weights.data());
  Normalize(particles);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(5, {81.0 / 91, 9.0 / 91, 1.0 / 91}));
}

TEST(LandmarkEkfTest, ARangeAlongOneAxisIsTheScalarKalmanFilter) {
  LandmarkEkf ekf({{1, {10, 0}}}, {{}, Covariance::FromSigmas(2, 0.1)}, {.range_m = 1});
  ekf.Update({.sightings = {{1, 9, {}}}});
  EXPECT_NEAR(ekf.estimate().mean.x_m, 0.8, 1e-12);
  EXPECT_NEAR(ekf.estimate().covariance.xx, 0.8, 1e-12);
  EXPECT_NEAR(ekf.estimate().covariance.yy, 4, 1e-12);
}

TEST(LandmarkEkfTest, DoubtAboutTheHeadingBecomesDoubtAcrossThePath) {
  LandmarkEkf ekf({}, {{}, Covariance::FromSigmas(0, 0.1)}, {.position_m = 0, .yaw_rad = 0});
  ekf.Update({.command = VelocityCommand{{.forward_m_s = 2}, 5}});
  EXPECT_NEAR(ekf.estimate().mean.x_m, 10, 1e-12);
  EXPECT_NEAR(ekf.estimate().covariance.yy, 1, 1e-12);
  EXPECT_NEAR(ekf.estimate().covariance.y_yaw, 0.1, 1e-12);
}

}  // namespace
}  // namespace fleetloc
