// The experiments of `fleetloc simulate`, through the service, against the textbooks' figures.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "client/experiments/score.h"
#include "client/scenarios/messages.h"
#include "tests/experiments/embedded.h"

namespace fleetloc::sim {
namespace {

Experiment ExperimentNamed(const std::string& scenario, const std::string& name) {
  const std::vector<Experiment> experiments = ExperimentsOn(*FindScenario(scenario));
  return experiments.at(std::ranges::find(experiments, name, &Experiment::name) -
                        experiments.begin());
}

class ExperimentTest : public EmbeddedServerTest {
 protected:
  std::vector<sim::Run> Runs(const Experiment& experiment, const std::string& filter, int runs,
                             const std::string& settings = "") {
    const auto& filters = experiment.filters;
    const v1::Options options =
        filters.at(std::ranges::find(filters, filter, &Filter::name) - filters.begin()).options;
    std::vector<Trial> trials(runs, {&experiment, With(options, settings)});
    for (int i = 0; i < runs; ++i) trials[i].seed = i + 1;
    const Scenario& scenario = *experiment.scenario;
    test::Must(client.LoadMap(scenario.name, ToMap(scenario.map)));
    return test::Must(RunTrials({client, scenario.name, "robot"}, trials, 2));
  }

  Score Scored(const Experiment& experiment, const std::string& filter, int runs,
               const std::string& settings = "") {
    return ScoreOf(Runs(experiment, filter, runs, settings));
  }
};

TEST(ScoreTest, CountsFromTheTroubleUntilThePoseIsRightForGood) {
  const Moment right{v1::STATE_TRACKING, 0.1};
  const Moment fooled{v1::STATE_TRACKING, 3};
  const Moment lost{v1::STATE_LOST, 3};
  const sim::Run late{.moments = {fooled, fooled, right, lost, right, right, right, right, right},
                      .trouble_at = 1};
  const sim::Run too_late{.moments = {lost, lost, lost, lost, right, right, right, right}};
  const Score score = ScoreOf(std::vector{late, too_late, late});
  EXPECT_EQ(score.found, 2);
  EXPECT_EQ(score.updates_to_find, 4);
  EXPECT_DOUBLE_EQ(*score.error_m, 0.1);
  EXPECT_DOUBLE_EQ(score.confidently_wrong, 2.0 / 24);
  EXPECT_EQ(ScoreOf(std::vector{late, too_late}).updates_to_find, std::nullopt);
}

TEST_F(ExperimentTest, TheParticleFilterConvergesToTheHistogramFilter) {
  const Experiment corridor = ExperimentNamed("door-corridor", "global");
  const double coarse = *Scored(corridor, "textbook-1000", 10).distance_from_exact;
  const double fine = *Scored(corridor, "textbook-100000", 10).distance_from_exact;
  EXPECT_LT(fine, 0.01);
  // A hundred times the particles leave a tenth of the error.
  EXPECT_NEAR(coarse / fine, 10, 4);
}

TEST_F(ExperimentTest, ParticlesHoldThreePlacesInTheHallwayAndOneGaussianCannot) {
  const Experiment hallway = ExperimentNamed("hallway", "global");
  for (const char* filter : {"textbook", kDefaultFilter}) {
    const Score score = Scored(hallway, filter, 20);
    EXPECT_EQ(score.kept_look_alikes, 20) << filter;
    EXPECT_GE(score.found, 19) << filter;
  }
  EXPECT_LT(Scored(hallway, kDefaultFilter, 20).confidently_wrong, 0.005);
  EXPECT_GT(RunEkf(hallway, 1).moments.front().error_m, 15);
  EXPECT_EQ(ScoreOf(std::vector{RunEkf(hallway, 1), RunEkf(hallway, 2)}).found, 0);
}

TEST_F(ExperimentTest, RangesAloneFindARobotAndInjectionFindsItAgain) {
  const Experiment kidnap = ExperimentNamed("beacons", "kidnap");
  for (const char* filter : {"textbook", kDefaultFilter}) {
    EXPECT_EQ(Scored(ExperimentNamed("beacons", "global"), filter, 10).found, 10) << filter;
    EXPECT_EQ(Scored(kidnap, filter, 10).found, 10) << filter;
  }
}

TEST_F(ExperimentTest, TheDefaultsKeepBothRingPosesUntilTheRecessPicksTheRightOne) {
  const Score score = Scored(ExperimentNamed("ring", "global"), kDefaultFilter, 100);
  EXPECT_EQ(score.kept_look_alikes, 100);
  EXPECT_EQ(score.found, 100);
}

TEST_F(ExperimentTest, TheDefaultsFindEveryRobotKidnappedInTheRing) {
  Experiment kidnap = ExperimentNamed("ring", "kidnap");
  // Half a lap brings the recess into view. The textbook filter needs the rest.
  kidnap.script = [whole = kidnap.script](uint64_t seed) {
    Script script = whole(seed);
    script.updates = script.trouble_at + 200;
    return script;
  };
  EXPECT_EQ(Scored(kidnap, kDefaultFilter, 100).found, 100);
}

TEST_F(ExperimentTest, ATightToleranceLosesOneOfTheRingPoses) {
  const Experiment ring = ExperimentNamed("ring", "global");
  EXPECT_GE(Scored(ring, "textbook", 4).kept_look_alikes, 3);
  EXPECT_LE(Scored(ring, "textbook", 4, "scan.sigma_hit_m=0.3").kept_look_alikes, 1);
}

// The handbook has 0.032 m, 5 updates and 8 updates, on a floor of its own.
TEST_F(ExperimentTest, TheHandbooksSettingsGiveAboutItsResultsInTheOffice) {
  const Score tracking = Scored(ExperimentNamed("office", "tracking"), "textbook", 2);
  EXPECT_EQ(tracking.found, 2);
  EXPECT_NEAR(*tracking.error_m, 0.032, 0.012);
  EXPECT_NEAR(Scored(ExperimentNamed("office", "global"), "textbook", 20).updates_to_find.value(),
              5, 2);

  // Recovery waits for a lucky random pose, so it varies tenfold, and the handbook shows one run.
  const std::vector<sim::Run> kidnaps = Runs(ExperimentNamed("office", "kidnap"), "textbook", 30);
  EXPECT_EQ(ScoreOf(kidnaps).found, 30);
  EXPECT_GE(
      std::ranges::count_if(
          kidnaps, [](const sim::Run& run) { return ScoreOf({&run, 1}).updates_to_find <= 8; }),
      3);
  EXPECT_LE(ScoreOf(kidnaps).updates_to_find.value(), 3 * 8);
}

TEST_F(ExperimentTest, TheDefaultsAreTwiceAsGoodInTheOffice) {
  const Score tracking = Scored(ExperimentNamed("office", "tracking"), kDefaultFilter, 20);
  const Score global = Scored(ExperimentNamed("office", "global"), kDefaultFilter, 20);
  const Score kidnap = Scored(ExperimentNamed("office", "kidnap"), kDefaultFilter, 20);
  EXPECT_EQ(tracking.found + global.found + kidnap.found, 60);
  EXPECT_LE(*tracking.error_m, 0.032 / 2);
  EXPECT_LE(global.updates_to_find.value(), 5 / 2);
  EXPECT_LE(kidnap.updates_to_find.value(), 8 / 2);
}

TEST_F(ExperimentTest, PitfallParticleDeprivation) {
  EXPECT_EQ(Scored(ExperimentNamed("office", "kidnap"), "no-recovery", 20).found, 0);
}

TEST_F(ExperimentTest, PitfallTrustingTheIndependenceOfBeams) {
  Experiment global = ExperimentNamed("office", "global");
  // At the corridor's end, even a lone survivor slides along the walls onto the truth.
  global.script = [&](uint64_t seed) {
    return Script{.start = PoseOnTour(global.scenario->world, 7.0 * seed),
                  .start_is_known = false,
                  .updates = 60};
  };
  EXPECT_GE(Scored(global, "textbook", 20).found, 18);
  EXPECT_LE(Scored(global, "textbook", 20, "scan.exponent=1").found, 12);
}

}  // namespace
}  // namespace fleetloc::sim
