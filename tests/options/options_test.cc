#include "core/options/options.h"

#include <limits>

#include "core/options/schema.h"
#include "fleetloc/v1/options.pb.h"
#include "tests/support/checks.h"

namespace fleetloc {
namespace {

using test::Must;

auto Refused(const char* text) { return test::FailsWith(absl::StatusCode::kInvalidArgument, text); }

TEST(OptionsTest, EveryOptionHasHelpAndADefaultThatReadsBack) {
  Must(ValidateOptions({}));
  v1::Options options;
  for (const OptionInfo& option : ListOptions({})) {
    EXPECT_NE(option.help, "") << option.name;
    EXPECT_NE(option.range, "0 to 0") << option.name;
    EXPECT_FALSE(option.is_set);
    Must(SetOption(option.name, option.default_value, options));
  }
  for (const OptionField& field : OptionField::All()) {
    EXPECT_TRUE(field.IsSet(options)) << field.name();
    EXPECT_EQ(field.Get(options), field.Get({})) << field.name();
  }
}

TEST(OptionsTest, SetsEachType) {
  v1::Options options;
  Must(SetOption("scan.sigma_hit_m", " 2e-1", options));
  Must(SetOption("scan.max_beams", "90.0", options));
  Must(SetOption("motion.noise", "heavy_tailed", options));
  Must(SetOption("recovery.method", "Off", options));
  Must(SetOption("refinement.enabled", "False", options));
  EXPECT_EQ(options.ShortDebugString(),
            "motion { noise: NOISE_HEAVY_TAILED } scan { max_beams: 90 sigma_hit_m: 0.2 } "
            "recovery { method: METHOD_OFF } refinement { enabled: false }");
}

TEST(OptionsTest, RefusesBadValuesAndChangesNothing) {
  v1::Options options;
  for (const char* value : {"", "0", "4097", "-1", "1.5", "nan", "inf", "1e99", "many", "1,000"}) {
    EXPECT_THAT(SetOption("scan.max_beams", value, options), Refused("allowed: 1 to 4096"))
        << value;
  }
  for (const char* value : {"unspecified", "1", "MODEL_BEAM"}) {
    EXPECT_THAT(SetOption("scan.model", value, options), Refused("likelihood_field, beam"));
  }
  EXPECT_EQ(options.ByteSizeLong(), 0);
}

TEST(OptionsTest, SuggestsTheNameThatWasMeant) {
  v1::Options options;
  for (const char* name :
       {"scan.sigma_hit", "scan.simga_hit_m", "sigma_hit_m", "Scan.Sigma-Hit-M"}) {
    EXPECT_THAT(SetOption(name, "1", options), Refused("did you mean scan.sigma_hit_m?")) << name;
  }
  EXPECT_THAT(SetOption("colour", "1", options), Refused("`fleetloc options` lists"));
}

TEST(OptionsTest, ValidationNamesOptionValueAndRule) {
  v1::Options options;
  options.mutable_scan()->set_exponent(1.5);
  EXPECT_THAT(ValidateOptions(options), Refused("scan.exponent is 1.5; allowed: 0.0001 to 1"));
  options.mutable_scan()->set_exponent(std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT(ValidateOptions(options), Refused("scan.exponent is nan"));
  options.Clear();
  options.mutable_motion()->set_model(v1::MotionOptions::MODEL_UNSPECIFIED);
  EXPECT_THAT(ValidateOptions(options), Refused("motion.model"));
}

TEST(OptionsTest, RefusesWhatANewerSchemaWrote) {
  v1::Options options;
  // scan { model: 9 }
  ASSERT_TRUE(options.ParseFromString("\x12\x02\x08\x09"));
  EXPECT_THAT(ValidateOptions(options), Refused("options.scan.model has a value"));
  // 15: 1
  ASSERT_TRUE(options.ParseFromString("\x78\x01"));
  EXPECT_THAT(ValidateOptions(options), Refused("options has a field 15"));
}

TEST(OptionsTest, ChecksRulesBetweenOptions) {
  v1::Options options;
  options.mutable_particles()->set_min_count(900000);
  Must(ValidateOptions(options));
  options.mutable_particles()->set_max_count(100);
  EXPECT_THAT(ValidateOptions(options), Refused("must not exceed particles.max_count"));
  options.mutable_particles()->clear_min_count();
  Must(ValidateOptions(options));
  options.mutable_scan()->set_min_range_m(5);
  options.mutable_scan()->set_max_range_m(5);
  EXPECT_THAT(ValidateOptions(options), Refused("must be below scan.max_range_m"));
}

}  // namespace
}  // namespace fleetloc
