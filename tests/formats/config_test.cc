#include <map>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "client/formats/config/amcl_params.h"
#include "client/formats/config/config_file.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

absl::StatusOr<v1::Options> ReadConfigText(const std::string& text) {
  return ReadConfigFile(TempFolder().Write("my options.yaml", text));
}

absl::StatusOr<AmclParams> Import(const std::string& text) {
  return ReadAmclParams(TempFolder().Write("params.yaml", text));
}

std::string InNav2File(const std::string& parameters) {
  return "amcl:\n  ros__parameters: {" + parameters + "}\n";
}

std::string NotesOf(const AmclParams& params) { return absl::StrJoin(params.notes, "\n"); }

TEST(ConfigFileTest, SetsOnlyWhatTheFileNames) {
  const std::string text =
      "scan:\n  max_beams: 90\n  model: beam\nzones:\nrefinement.enabled: false\n";
  for (const std::string& variant : SavedVariants(text)) {
    EXPECT_EQ(Must(ReadConfigText(variant)).ShortDebugString(),
              "scan { model: MODEL_BEAM max_beams: 90 } refinement { enabled: false }");
  }
  EXPECT_EQ(Must(ReadConfigText("# nothing yet\n")).ByteSizeLong(), 0);
}

TEST(ConfigFileTest, NamesTheCauseOfEachRefusal) {
  const std::map<std::string, std::string> causes = {
      {"scan:\n  max_beems: 90\n", "scan.max_beems"},
      {"\nscan.max_beams: 0\n", "line 2"},
      {"scan.max_beams:\n", "scan.max_beams is missing"},
      {"scan.max_beams: [1]\n", "scan.max_beams is a list"},
      {"scan: {max_beams: 1}\nscan.max_beams: 2\n", "is given twice"},
      {"scan.max_beams=90\n", "key: value"},
      {"scan.max_beams: 1\n---\nscan.max_beams: 2\n", "line 3: scan.max_beams is given twice"},
      {"scan.max_beams: 1\n---\n- 2\n", "line 3: expected YAML"},
      {"\n{scan.max_beams: 1},\n", "line 2: not valid YAML"},
      {",", "line 1: not valid YAML"},
      {InNav2File("alpha1: 1"), "--amcl-params"}};
  for (const auto& [text, cause] : causes)
    EXPECT_THAT(ErrorOf(ReadConfigText(text)), HasSubstr(cause));
}

TEST(AmclParamsTest, AppliesWhatHasACounterpartAndListsTheRest) {
  const AmclParams params =
      Must(Import(InNav2File("alpha2: 0.3, max_beams: 90, laser_max_range: -1.0, laser_min_range: "
                             "0.4, pf_z: 0.99, z_hit: 0.5,"
                             "robot_model_type: \"nav2_amcl::OmniMotionModel\", base_frame_id: "
                             "base, scan_topic: front/scan,"
                             "transform_tolerance: 0.3, tf_broadcast: false, random_seed: 7, "
                             "save_pose_rate: 0.5, alhpa1: 1")));
  EXPECT_EQ(params.options.ShortDebugString(),
            "motion { model: MODEL_OMNIDIRECTIONAL rotation_from_translation: 0.3 } "
            "scan { max_beams: 90 min_range_m: 0.4 } particles { kld_quantile: 0.99 }");
  EXPECT_EQ(params.names.base_frame, "base");
  EXPECT_THAT(params.names.scan_topics, ElementsAre("front/scan"));
  EXPECT_EQ(params.transform_tolerance_s, 0.3);
  EXPECT_FALSE(params.tf_broadcast);
  EXPECT_EQ(params.seed, 7);
  EXPECT_FALSE(params.initial_pose);
  EXPECT_THAT(NotesOf(params),
              AllOf(HasSubstr("skipped z_hit"), HasSubstr("skipped save_pose_rate"),
                    HasSubstr("skipped alhpa1: AMCL has no such parameter")));
}

TEST(AmclParamsTest, NeverSwitchesRecoveryOff) {
  const AmclParams params =
      Must(Import(InNav2File("recovery_alpha_slow: 0.0, recovery_alpha_fast: 0.0")));
  EXPECT_FALSE(params.options.has_recovery());
  EXPECT_THAT(NotesOf(params), HasSubstr("recovery stays on"));
}

TEST(AmclParamsTest, FollowsWhatTheLaserModelMakesOfItsNumbers) {
  const std::string numbers = "sigma_hit: 0.3, do_beamskip: true, laser_model_type: ";
  const v1::ScanOptions product =
      Must(Import(InNav2File(numbers + "likelihood_field_prob"))).options.scan();
  EXPECT_EQ(product.sigma_hit_m(), 0.3);
  EXPECT_TRUE(product.skip_beams());
  // The cube of exp(-d^2 / (2 s^2)) is exp(-d^2 / (2 s^2 / 3)).
  const v1::ScanOptions cubes =
      Must(Import(InNav2File(numbers + "likelihood_field"))).options.scan();
  EXPECT_NEAR(cubes.sigma_hit_m() * cubes.sigma_hit_m(), 0.09 / 3, 1e-12);
  EXPECT_FALSE(cubes.skip_beams());
}

TEST(AmclParamsTest, TakesRos1AlphasOnlyWhereTheyAreVariances) {
  for (const char* model : {"diff-corrected", "omni-corrected"}) {
    const AmclParams params =
        Must(Import(absl::StrCat("odom_alpha1: 0.7\nodom_model_type: ", model)));
    EXPECT_EQ(params.options.motion().rotation_from_rotation(), 0.7);
  }
  for (const char* line :
       {"odom_model_type: diff", "odom_model_type: omni", "odom_model_type: $(arg m)", ""}) {
    const AmclParams params = Must(Import(absl::StrCat("odom_alpha1: 0.7\n", line)));
    EXPECT_FALSE(params.options.motion().has_rotation_from_rotation()) << line;
    EXPECT_THAT(NotesOf(params), HasSubstr("skipped odom_alpha1"));
  }
}

TEST(AmclParamsTest, ReadsRosparamsAngles) {
  for (const char* angle : {"!degrees 30", "deg(30)", "!radians pi/6", "rad(0.5*pi/3)"}) {
    EXPECT_NEAR(
        Must(Import(absl::StrCat("update_min_a: ", angle))).options.motion().update_min_turn_rad(),
        std::numbers::pi / 6, 1e-12)
        << angle;
  }
}

TEST(AmclParamsTest, TakesAnInitialPoseOnlyWhereAmclWould) {
  for (const std::string pose : {"initial_pose: {x: 1, y: -2, yaw: 3}",
                                 "initial_pose.x: 1, initial_pose.y: -2, initial_pose.yaw: 3"}) {
    EXPECT_EQ(Must(Import(InNav2File(pose + ", set_initial_pose: true")))
                  .initial_pose.value()
                  .ShortDebugString(),
              "mean { x_m: 1 y_m: -2 yaw_rad: 3 }");
    EXPECT_FALSE(Must(Import(InNav2File(pose))).initial_pose);
  }
  const std::string ros1 = "kld_z: 0.99\ninitial_pose_a: 1\ninitial_cov_xx: 4\ninitial_pose_x: ";
  EXPECT_EQ(Must(Import(ros1 + "2")).initial_pose.value().covariance().xx(), 4);
  const AmclParams unresolved = Must(Import(ros1 + "$(arg x)"));
  EXPECT_FALSE(unresolved.initial_pose);
  EXPECT_THAT(NotesOf(unresolved), HasSubstr("skipped initial_pose_x: the value is a placeholder"));
}

TEST(AmclParamsTest, FindsTheNodeWhereverItIs) {
  for (const char* text :
       {"/robot1/amcl: {ros__parameters: {max_beams: 9}}",
        "robot1: {amcl: {ros__parameters: {max_beams: 9}}}",
        "/**: {ros__parameters: {max_beams: 9}}",
        "/**: {ros__parameters: {max_beams: 1}}\namcl: {ros__parameters: {max_beams: 9}}",
        "planner: {ros__parameters: {x: 1}}\nlocalizer: {ros__parameters: {max_beams: 9}}",
        "amcl: {laser_max_beams: 9}", "laser_max_beams: 1\nlaser_max_beams: 9"}) {
    EXPECT_EQ(Must(Import(text)).options.scan().max_beams(), 9) << text;
  }
}

// A file that gives max_beams as 1 under the first name, as 2 under the second, and so on.
std::string NumberedSections(const std::vector<std::string>& names) {
  std::string text;
  int number = 0;
  for (const std::string& name : names) {
    absl::StrAppend(&text, name, ": {ros__parameters: {max_beams: ", ++number, "}}\n");
  }
  return text;
}

TEST(AmclParamsTest, TheLastSectionThatMatchesWins) {
  const std::map<std::vector<std::string>, int> winners = {
      {{"amcl", "/**"}, 2},
      {{"/amcl", "/*"}, 2},
      {{"/r1/amcl", "/*"}, 1},
      {{"/r1/amcl", "/*/amcl"}, 2},
      {{"/site/r1/amcl", "/*/amcl"}, 1},
      {{"/site/r1/amcl", "/site/**"}, 2},
      {{"/site/r1/amcl", "/**/r1/*"}, 2},
      {{"amcl", "/**/amcl"}, 2},
      {{"/r1/amcl", "/r1/**", "/r10/**", "/**/planner"}, 2},
      {{"/**/amcl", "/r1/**"}, 2},
      {{"/r1/*", "/*/amcl"}, 2},
      {{"/r1/localizer", "/**/localizer"}, 2},
      // A name that comes again is merged into its first section, unless it is spelled otherwise.
      {{"amcl", "/**", "amcl"}, 2},
      {{"amcl", "/**", "/amcl"}, 3}};
  for (const auto& [names, winner] : winners) {
    const std::string text = NumberedSections(names);
    EXPECT_EQ(Must(Import(text)).options.scan().max_beams(), winner) << text;
  }
}

TEST(AmclParamsTest, MergesSectionsAcrossNestingAndDocuments) {
  const AmclParams params = Must(Import(R"(---
/**:
  amcl:
    ros__parameters: {max_beams: 77, set_initial_pose: true, initial_pose: {x: 1, y: 2}}
---
map_server: {ros__parameters: {topic_name: map}}
...
---
r1:
  amcl:
    ros__parameters: {max_particles: 3000, initial_pose.y: 5}
---
)"));
  EXPECT_EQ(params.options.ShortDebugString(),
            "scan { max_beams: 77 } particles { max_count: 3000 }");
  EXPECT_EQ(params.initial_pose.value().ShortDebugString(), "mean { x_m: 1 y_m: 5 }");
  EXPECT_THAT(params.notes, IsEmpty());
}

TEST(AmclParamsTest, NamesSectionsThatAreForAnotherRobot) {
  EXPECT_THAT(NotesOf(Must(Import(NumberedSections({"/r1/amcl", "/r2/**"})))),
              AllOf(HasSubstr("skipped what is under \"/r2/**\""), HasSubstr("/r1/amcl")));
  EXPECT_THAT(ErrorOf(Import(NumberedSections({"/r1/**", "/r2/**"}))),
              HasSubstr("several AMCL nodes (\"/r1/**\", \"/r2/**\")"));
}

TEST(AmclParamsTest, KnowsWhatEveryNav2NodeDeclares) {
  for (const std::string qos : {"qos_overrides: {/scan: {subscription: {depth: 1}}}",
                                "qos_overrides./scan.subscription.depth: 1"}) {
    EXPECT_THAT(
        Must(Import(InNav2File("bond_heartbeat_period: 0.25, autostart_node: true, " + qos))).notes,
        ElementsAre(HasSubstr(
            "skipped autostart_node, bond_heartbeat_period, qos_overrides: they set up")));
  }
}

TEST(AmclParamsTest, RaisesAMaximumThatIsBelowTheMinimum) {
  const AmclParams params = Must(Import(InNav2File("min_particles: 900, max_particles: 800")));
  EXPECT_EQ(params.options.ShortDebugString(), "particles { min_count: 900 max_count: 900 }");
  EXPECT_THAT(NotesOf(params), HasSubstr("raised max_particles from 800 to min_particles, 900"));
  EXPECT_EQ(Must(Import(InNav2File("max_particles: 50"))).options.particles().min_count(), 50);
}

TEST(AmclParamsTest, NamesEachValueThatCannotBeUsed) {
  for (const std::string parameter :
       {"max_particles: 906970164", "max_particles: 2.5", "laser_likelihood_max_dist: .nan",
        "z_rand: .inf", "alpha1: -1", "sigma_hit: 0", "max_beams: many",
        "laser_model_type: likelyhood_field", "robot_model_type: ackermann", "tf_broadcast: maybe",
        "transform_tolerance: 1e9", "initial_pose.x: -751613824, set_initial_pose: true"}) {
    EXPECT_THAT(ErrorOf(Import(InNav2File(parameter))),
                HasSubstr(parameter.substr(0, parameter.find(':'))));
  }
  EXPECT_THAT(ErrorOf(Import("a: {amcl: {kld_z: 1}}\nb: {amcl: {kld_z: 1}}")),
              HasSubstr("several AMCL nodes"));
  EXPECT_THAT(ErrorOf(Import("planner: {ros__parameters: {x: 1}}")),
              HasSubstr("no AMCL parameters"));
  EXPECT_THAT(ErrorOf(Import("a: &a {b: *a, c: *a}")), HasSubstr("past the limits"));
}

TEST(AmclParamsTest, ExportsAFileThatNav2AndTheImportAccept) {
  v1::Options options;
  options.mutable_motion()->set_rotation_from_rotation(1e-7);
  options.mutable_scan()->set_max_range_m(12);
  options.mutable_scan()->set_sigma_hit_m(0.07);
  options.mutable_particles()->set_max_count(1000000);
  const std::string text = FormatAmclParams(options);
  // ROS 2 tells a double from an integer by the decimal point.
  EXPECT_THAT(text,
              AllOf(HasSubstr("laser_max_range: 12.0\n"), HasSubstr("max_particles: 1000000\n")));
  const v1::Options back = Must(Import(text)).options;
  EXPECT_EQ(back.motion().rotation_from_rotation(), 1e-7);
  EXPECT_NEAR(back.scan().sigma_hit_m(), 0.07, 1e-6);
  EXPECT_EQ(back.particles().max_count(), 1000000);
}

}  // namespace
}  // namespace fleetloc::formats
