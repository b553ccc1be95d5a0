// The worked examples and the seeded runs of the door corridor.

#include <gmock/gmock.h>

#include "core/sensor/zone_model.h"
#include "tests/textbook/by_hand.h"

namespace fleetloc {
namespace {

using testing::ElementsAre;

WeightSummary WeighByDoorReading(bool door, Particles& particles) {
  std::vector<Zone> zones;
  for (const double x_m : {2, 6, 10}) {
    zones.push_back({"door", Rectangle({x_m - 0.5, -1}, {x_m + 0.5, 1})});
  }
  v1::ZoneOptions options;
  options.set_hit_rate(0.9);
  options.set_false_alarm_rate(0.1);
  ZoneModel(zones).AddLogLikelihoods(std::array{ZoneDetection{"door", door}}, options,
                                     particles.poses(), particles.log_weights.data());
  return Normalize(particles);
}

struct DoorReading {
  double mean_m = 0;
  WeightSummary summary;
  // Empty unless it resampled.
  std::vector<uint32_t> parents;
  double resampled_mean_m = 0;
};

// 80 particles, with the text's generator and its order of draws.
std::vector<DoorReading> SeededDoorRun(double low_m, double high_m) {
  uint32_t state = 7;
  const auto draws = [&](size_t count, double low, double high) {
    std::vector<double> values(count);
    for (double& value : values) {
      state = 1664525 * state + 1013904223;
      value = low + (high - low) * state * 0x1p-32;
    }
    return values;
  };
  Particles particles = ParticlesAlongX(draws(80, low_m, high_m));
  std::vector<DoorReading> readings;
  for (const bool door : {true, false, false, false, true}) {
    if (!readings.empty()) DriveAhead(1, draws(80, -0.2, 0.2), particles);
    DoorReading& reading = readings.emplace_back();
    reading.summary = WeighByDoorReading(door, particles);
    reading.mean_m = MomentsOf(particles).mean.x_m;
    if (reading.summary.effective_sample_size >= 40) continue;
    reading.parents = Comb(WeightsOf(particles), draws(1, 0, 1).front());
    particles = CopiesOf(particles, reading.parents);
    reading.resampled_mean_m = MomentsOf(particles).mean.x_m;
  }
  return readings;
}

TEST(DoorCorridorTest, FourParticlesSeeADoor) {
  Particles particles = ParticlesAlongX({2, 3, 4, 8});
  const WeightSummary summary = WeighByDoorReading(true, particles);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(6, {0.75, 1.0 / 12, 1.0 / 12, 1.0 / 12}));
  EXPECT_NEAR(std::exp(summary.log_evidence), 0.3, Digits(6));
  EXPECT_NEAR(summary.effective_sample_size, 1.714286, Digits(6));
  EXPECT_NEAR(MomentsOf(particles).mean.x_m, 2.75, Digits(6));

  const std::vector<uint32_t> parents = Comb(WeightsOf(particles), 0.2);
  EXPECT_THAT(parents, ElementsAre(0, 0, 0, 1));
  EXPECT_NEAR(MomentsOf(CopiesOf(particles, parents)).mean.x_m, 2.25, Digits(6));
}

TEST(DoorCorridorTest, FourParticlesSeeNoDoor) {
  Particles particles = ParticlesAlongX({2, 3, 4, 8});
  const WeightSummary summary = WeighByDoorReading(false, particles);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(6, {1.0 / 28, 9.0 / 28, 9.0 / 28, 9.0 / 28}));
  EXPECT_NEAR(std::exp(summary.log_evidence), 0.7, Digits(6));
  EXPECT_NEAR(summary.effective_sample_size, 3.213115, Digits(6));
}

TEST(DoorCorridorTest, AParticleThatOvershootsTheDoorGetsTheFalseAlarmRate) {
  Particles particles = ParticlesAlongX({5.8});
  DriveAhead(1, {-0.12}, particles);
  EXPECT_NEAR(particles.x_m[0], 6.68, Digits(6));
  EXPECT_NEAR(std::exp(WeighByDoorReading(true, particles).log_evidence), 0.1, Digits(6));
}

TEST(DoorCorridorTest, SeededRunFromTheWideBelief) {
  std::vector<DoorReading> readings = SeededDoorRun(0, 12);
  DoorReading& first = readings.front();
  EXPECT_NEAR(first.mean_m, 5.854489, Digits(6));
  EXPECT_NEAR(std::exp(first.summary.log_evidence), 0.3, Digits(6));
  EXPECT_NEAR(first.summary.effective_sample_size / 34.285714, 1, Digits(6));
  EXPECT_NEAR(first.resampled_mean_m, 5.924549, Digits(6));
  EXPECT_EQ(std::unique(first.parents.begin(), first.parents.end()) - first.parents.begin(), 40);

  EXPECT_NEAR(readings.back().mean_m, 8.359519, Digits(6));
  EXPECT_NEAR(readings.back().summary.effective_sample_size / 45.766256, 1, Digits(6));
  EXPECT_TRUE(readings.back().parents.empty());
}

TEST(DoorCorridorTest, SeededRunFromTheWrongBeliefLooksHealthy) {
  const std::vector<DoorReading> readings = SeededDoorRun(8, 9);
  EXPECT_NEAR(readings.front().mean_m, 8.520879, Digits(6));
  EXPECT_NEAR(readings.back().mean_m, 12.521303, Digits(6));
  EXPECT_NEAR(readings.front().summary.effective_sample_size / 80, 1, Digits(6));
  EXPECT_NEAR(readings.back().summary.effective_sample_size / 80, 1, Digits(6));
}

}  // namespace
}  // namespace fleetloc
