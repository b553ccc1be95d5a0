#include <cmath>
#include <numeric>

#include "core/filter/clustering.h"
#include "core/filter/resampling.h"
#include "core/filter/weights.h"
#include "tests/core/every_target.h"

namespace fleetloc {
namespace {

FLEETLOC_ON_EVERY_TARGET(FilterKernelTest);

TEST_P(FilterKernelTest, NormalizesWeightsOfAnyMagnitude) {
  for (const size_t count : {1, 17, 5000}) {
    Particles particles = RandomParticlesOn(random_, {10, 10, 1, {}}, count);
    std::vector<double> exact(count);
    for (size_t i = 0; i < count; ++i) {
      particles.log_weights[i] = i % 9 == 8 ? -INFINITY : -3000 + 4 * random_.Normal();
      exact[i] = std::exp(particles.log_weights[i] + 3000.0);
    }
    const double sum = std::reduce(exact.begin(), exact.end());
    const WeightSummary summary = Normalize(particles);
    EXPECT_NEAR(summary.log_evidence, std::log(sum) - 3000, 1e-4);
    EXPECT_NEAR(summary.effective_sample_size,
                sum * sum / std::inner_product(exact.begin(), exact.end(), exact.begin(), 0.0),
                1e-3);
    for (size_t i = 0; i < count; ++i) {
      ASSERT_NEAR(particles.weights[i], exact[i] / sum, 1e-6);
      ASSERT_NEAR(std::exp(particles.log_weights[i]), exact[i] / sum, 1e-6);
    }
  }
}

TEST_P(FilterKernelTest, ImpossibleEverywhereSaysNothing) {
  Particles particles = RandomParticlesOn(random_, {10, 10, 1, {}}, 5);
  std::ranges::fill(particles.log_weights, -INFINITY);
  EXPECT_EQ(Normalize(particles).effective_sample_size, 5);
  EXPECT_FLOAT_EQ(particles.weights[4], 0.2F);
}

TEST_P(FilterKernelTest, MomentsRecoverAGaussianAcrossPi) {
  const GaussianPose truth{{4e5, -5e6, 3.1}, {0.04, 0.01, -0.005, 0.09, 0.002, 0.01}};
  const Particles particles = SampleGaussian(truth, 100'000, random_);
  const auto [mean, covariance] = WeightedMoments(particles.poses(), particles.weights.data());
  EXPECT_TRUE(Within(mean, truth.mean, 0.004, 0.001));
  const Covariance error = covariance + -1 * truth.covariance;
  for (const double entry : {error.xx, error.xy, error.yy}) EXPECT_NEAR(entry, 0, 1e-3);
  for (const double entry : {error.x_yaw, error.y_yaw, error.yaw_yaw}) EXPECT_NEAR(entry, 0, 3e-4);
}

// Compares every pair of particles, and floods.
std::vector<double> ClusterWeightsByFlooding(const Particles& particles) {
  const auto touch = [&](size_t a, size_t b) {
    const auto gap = [&](const std::vector<float>& values, double shift, double bin) {
      return std::abs(std::floor((values[a] + shift) / bin) -
                      std::floor((values[b] + shift) / bin));
    };
    const double turn = gap(particles.yaw_rad, std::numbers::pi, std::numbers::pi / 18);
    return gap(particles.x_m, 0, 0.5) <= 1 && gap(particles.y_m, 0, 0.5) <= 1 &&
           (turn <= 1 || turn == 35);
  };
  std::vector<double> weights;
  std::vector<bool> seen(particles.size);
  for (size_t start = 0; start < particles.size; ++start) {
    if (seen[start]) continue;
    seen[start] = true;
    weights.push_back(0);
    for (std::vector<size_t> open = {start}; !open.empty();) {
      const size_t a = open.back();
      open.pop_back();
      weights.back() += particles.weights[a];
      for (size_t b = 0; b < particles.size; ++b) {
        if (seen[b] || !touch(a, b)) continue;
        seen[b] = true;
        open.push_back(b);
      }
    }
  }
  std::ranges::sort(weights, std::greater());
  return weights;
}

TEST_P(FilterKernelTest, ClustersAreTheConnectedBins) {
  Clustering clustering;
  for (int round = 0; round < 30; ++round) {
    SCOPED_TRACE(round);
    const int side = 2 + round % 10;
    Particles particles = RandomParticlesOn(random_, {side, side, 0.5, {0, 0, 1.0 * round}},
                                            1 + random_.Bits() % 300 + (round == 3 ? 2048 : 0));
    for (size_t i = 0; i < particles.size; ++i) particles.log_weights[i] = random_.Uniform();
    Normalize(particles);
    clustering.Assign(particles);
    const std::vector<double> expected = ClusterWeightsByFlooding(particles);
    EXPECT_NEAR(clustering.Heaviest(particles).weight, expected[0], 1e-5);
    const std::vector<Cluster> clusters = clustering.Clusters(particles, 1000);
    ASSERT_EQ(clusters.size(), expected.size());
    for (size_t i = 0; i < clusters.size(); ++i) ASSERT_NEAR(clusters[i].weight, expected[i], 1e-5);
  }
}

TEST(ClusteringTest, EachClusterHasItsOwnCovarianceWhateverItsWeight) {
  Random random(1);
  Particles particles =
      SampleGaussian({{0, 0, std::numbers::pi}, Covariance::FromSigmas(0.1, 0.1)}, 20'000, random);
  for (size_t i = 0; i < 8000; ++i) particles.x_m[i] += 10;
  Clustering clustering;
  clustering.Assign(particles);
  const std::vector<Cluster> clusters = clustering.Clusters(particles, 10);
  ASSERT_EQ(clusters.size(), 2);
  EXPECT_NEAR(clusters[1].weight, 0.4, 1e-4);
  EXPECT_TRUE(Within(clusters[1].mean, {10, 0, std::numbers::pi}, 0.01, 0.01));
  for (const Cluster& cluster : clusters) {
    EXPECT_NEAR(cluster.covariance.yaw_yaw, 0.01, 5e-4);
    EXPECT_NEAR(cluster.covariance.xx, 0.01, 5e-4);
  }
}

std::vector<float> RandomWeights(Random& random, size_t count) {
  std::vector<float> weights(count);
  for (float& weight : weights) weight = random.Uniform() < 0.3 ? 0 : std::exp(2 * random.Normal());
  weights[random.Bits() % count] = 1;
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (float& weight : weights) weight /= sum;
  return weights;
}

TEST(ResamplingTest, CombGivesEachParticleItsShareRounded) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const std::vector<float> weights = RandomWeights(random, 1 + random.Bits() % 60);
    std::vector<uint32_t> parents(1 + random.Bits() % 200);
    const double edge_draws[] = {0, std::nextafter(1.0, 0.0), random.Uniform()};
    ResampleSystematic(weights, edge_draws[round % 3], parents);
    ASSERT_TRUE(std::ranges::is_sorted(parents));
    for (size_t i = 0; i < weights.size(); ++i) {
      const double copies = std::ranges::count(parents, i);
      ASSERT_NEAR(copies, weights[i] * parents.size(), weights[i] == 0 ? 0 : 1.001);
    }
  }
}

TEST(ResamplingTest, CombOverManyChunksPicksWhatWalkingItDoes) {
  Random random(3);
  for (int round = 0; round < 20; ++round) {
    std::vector<float> weights = RandomWeights(random, 1000 + random.Bits() % 8000);
    // Whole chunks without weight, and one that ends at a chunk's edge.
    weights.insert(weights.begin() + round % 2 * 1000, 2072, 0);
    weights.insert(weights.end(), round % 3 * 1500, 0);
    std::vector<uint32_t> parents(round % 4 == 0 ? 3 : 1 + random.Bits() % 9000);
    const double draw = random.Uniform();
    ResampleSystematic(weights, draw, parents);
    size_t parent = 0;
    double reach = weights[0];
    for (size_t tooth = 0; tooth < parents.size(); ++tooth) {
      while (reach <= (tooth + draw) / parents.size()) reach += weights.at(++parent);
      ASSERT_EQ(parents[tooth], parent) << round << " " << tooth;
    }
  }
}

TEST(ResamplingTest, BothMethodsAreUnbiased) {
  Random random(2);
  const std::vector<float> weights = RandomWeights(random, 12);
  std::vector<double> comb(12);
  std::vector<double> independent(12);
  std::vector<uint32_t> parents(10);
  std::vector<double> draws(10);
  for (int round = 0; round < 5000; ++round) {
    ResampleSystematic(weights, random.Uniform(), parents);
    for (const uint32_t parent : parents) comb[parent] += 1 / 5e4;
    for (double& draw : draws) draw = random.Uniform();
    ResampleMultinomial(weights, draws, parents);
    for (const uint32_t parent : parents) independent[parent] += 1 / 5e4;
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    EXPECT_NEAR(comb[i], weights[i], 0.003);
    EXPECT_NEAR(independent[i], weights[i], weights[i] == 0 ? 0 : 0.008);
  }
}

}  // namespace
}  // namespace fleetloc
