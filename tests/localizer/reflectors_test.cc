#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

// How a make of lidar reports walls and reflectors.
struct Scale {
  float wall = 80;
  float noise = 8;
  float reflector = 230;
  float top = 255;
};

// A bare corridor of 70 m with posts at uneven spacings. Only the landmarks tell of them.
class ReflectorTest : public testing::TestWithParam<int> {
 protected:
  ReflectorTest() {
    for (const double x_m : {9.0, 14.5, 22.3, 27.1, 35.9, 41.7, 50.2, 54.9, 61.4}) {
      const Point post{x_m, posts_.size() % 2 == 0 ? 0.3 : 2.7};
      posts_.push_back(post);
      mapped_.landmarks.push_back({.position = post});
    }
  }

  Trial Start(double x_m, std::optional<Prior> prior = std::nullopt) {
    sim::World world = mapped_;
    for (const Point& post : posts_) Stand(post, 0.06, world);
    for (const Point& vest : vests_) Stand(vest, vest_width_m_, world);
    Trial trial(world, MapOf(mapped_), {x_m, 1.5, 0}, GetParam(),
                {.robot = {.lidars = {{.beams = 1440, .range_max_m = 12, .range_sigma_m = 0.01}}},
                 .prior = std::move(prior)});
    return trial;
  }

  // Gives the scans intensities from now on.
  void Shine(Trial& trial, const Scale& scale = {}) {
    trial.tamper = [this, &trial, scale](Observation& observation) {
      Scan& scan = observation.scans.front();
      intensities_.clear();
      for (const float range_m : scan.ranges_m) {
        const Pose beam{.yaw_rad =
                            scan.angle_min_rad + intensities_.size() * scan.angle_increment_rad};
        const Point end = trial.robot.pose() * beam * Point{range_m, 0};
        const auto within = [&](double m) {
          return [=](const Point& p) { return Distance(p, end) < m; };
        };
        const bool shiny = std::ranges::any_of(posts_, within(0.1)) ||
                           std::ranges::any_of(vests_, within(vest_width_m_ + 0.04));
        intensities_.push_back(std::min<float>(
            (shiny ? scale.reflector : scale.wall) + scale.noise * random_.Normal(), scale.top));
      }
      scan.intensities = intensities_;
    };
  }

  static void Stand(const Point& at, double width_m, sim::World& world) {
    world.racks.push_back(Rectangle({at.x_m - width_m / 2, at.y_m - width_m / 2},
                                    {at.x_m + width_m / 2, at.y_m + width_m / 2}));
  }

  // The 95th percentile of the error over so many metres straight on.
  static double DriveOn(Trial& trial, double distance_m) {
    std::vector<double> errors_m;
    trial.Hold({.forward_m_s = 1.5}, distance_m / 1.5, [&] {
      EXPECT_FALSE(trial.misleads());
      errors_m.push_back(trial.error_m());
    });
    return Quantile(errors_m, 0.95);
  }

  sim::World mapped_{.building = FloorPlan{.boundary = Rectangle({0.013, 0.021}, {70.02, 3.017})},
                     .bounds = {{0, 0}, {70, 3}},
                     .tour = {{2, 1.5}, {68, 1.5}}};
  std::vector<Point> posts_;
  std::vector<Point> vests_;
  double vest_width_m_ = 0.4;
  std::vector<float> intensities_;
  Random random_{7};
};

INSTANTIATE_TEST_SUITE_P(Seeds, ReflectorTest, testing::Range(0, 2));

TEST_P(ReflectorTest, HoldThePoseAlongABareCorridorOnAnyScaleOfIntensity) {
  Trial without = Start(3);
  EXPECT_GT(DriveOn(without, 45), 0.025);

  constexpr Scale kBytes{};
  constexpr Scale kWide{.wall = 2500, .noise = 400, .reflector = 11'000, .top = 1e6};
  constexpr Scale kFlag{.wall = 0, .noise = 0, .reflector = 1};
  constexpr Scale kSaturating{.wall = 170, .noise = 20, .reflector = 900};
  for (const Scale& scale : {kBytes, kWide, kFlag, kSaturating}) {
    Trial trial = Start(3);
    Shine(trial, scale);
    EXPECT_LT(DriveOn(trial, 45), 0.025) << scale.wall;
    EXPECT_EQ(trial.state(), State::kTracking);
  }
}

TEST_P(ReflectorTest, AMissingReflectorAndVestsDoNoHarm) {
  // One vest stands where it would pass for the missing reflector, if the robot were 60 cm on.
  vests_ = {{posts_[3].x_m - 0.6, posts_[3].y_m}, {18, 0.3}, {38, 2.4}};
  posts_.erase(posts_.begin() + 3);
  // Of a whole vest, and of one stripe that is as narrow as a reflector.
  for (const double width_m : {0.4, 0.06}) {
    vest_width_m_ = width_m;
    Trial trial = Start(3);
    Shine(trial);
    EXPECT_LT(DriveOn(trial, 45), 0.03) << width_m;
    EXPECT_EQ(trial.estimate().jump_count, 0);
    EXPECT_THAT(trial.estimate().findings, testing::IsEmpty());
  }
}

TEST_P(ReflectorTest, LandmarksThatDoNotShineChangeNothing) {
  posts_.clear();
  Trial plain = Start(3);
  DriveOn(plain, 30);
  Trial trial = Start(3);
  Shine(trial);
  DriveOn(trial, 30);
  EXPECT_EQ(trial.pose(), plain.pose());
}

TEST_P(ReflectorTest, PutRightAPoseThatHasSlippedAlongTheCorridor) {
  Trial trial = Start(3);
  Shine(trial);
  DriveOn(trial, 21);
  trial.localizer.Displace({.x_m = 0.9});
  trial.Hold({.forward_m_s = 1.5}, 1);
  EXPECT_LT(trial.error_m(), 0.05);
  EXPECT_LT(DriveOn(trial, 6), 0.05);
  EXPECT_EQ(trial.state(), State::kTracking);
}

TEST_P(ReflectorTest, FindARobotThatIsSwitchedOnInTheMiddle) {
  Trial without = Start(30, Anywhere{});
  DriveOn(without, 12);
  EXPECT_NE(without.state(), State::kTracking);

  Trial trial = Start(30, Anywhere{});
  Shine(trial);
  DriveOn(trial, 12);
  EXPECT_EQ(trial.state(), State::kTracking);
  EXPECT_LT(trial.error_m(), 0.05);
}

}  // namespace
}  // namespace fleetloc
