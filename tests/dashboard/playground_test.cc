#include <csignal>

#include "absl/strings/str_format.h"
#include "client/sdk/client.h"
#include "gmock/gmock.h"
#include "proto/convert.h"
#include "tests/dashboard/dashboard_process.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

class PlaygroundTest : public testing::Test {
 protected:
  // `more` is further fields of the request, in JSON.
  web::StartRunResponse Start(const std::string& scenario, const std::string& more = "") {
    return FromJson<web::StartRunResponse>(
        dashboard_.Call("StartRun", Body("scenario", scenario, more)).body);
  }

  web::Frame Step(const std::string& run, const std::string& more = "") {
    return FromJson<web::Frame>(dashboard_.Call("Step", Body("run", run, more)).body);
  }

  static std::string Body(const std::string& key, const std::string& value,
                          const std::string& more) {
    return absl::StrFormat(R"({"%s": "%s"%s%s})", key, value, more.empty() ? "" : ",", more);
  }

  ServerProcess server_;
  DashboardProcess dashboard_{{"--playground", "--server", server_.address()}};
  client::Client client_ = Must(client::Client::Connect({.address = server_.address()}));
};

double ErrorOf(const v1::Pose& pose, const web::Frame& frame) {
  return Distance(FromProto(pose), FromProto(frame.truth()));
}

TEST_F(PlaygroundTest, EveryScenarioTracksWithBothFilters) {
  const auto site = FromJson<web::Site>(dashboard_.Call("GetSite").body);
  ASSERT_EQ(site.scenarios_size(), 6);
  std::string run;
  for (const web::Site::Scenario& scenario : site.scenarios()) {
    for (const char* textbook : {"false", "true"}) {
      SCOPED_TRACE(scenario.name() + " " + textbook);
      const web::StartRunResponse started =
          Start(scenario.name(),
                absl::StrFormat(R"("pose_known": true, "textbook": %s, "previous_run": "%s")",
                                textbook, run));
      run = started.run();
      web::Frame frame;
      while (frame.time_s() < 0.99) frame = Step(run);

      EXPECT_GT(ErrorOf(started.frame().truth(), frame), 0.3);
      EXPECT_LT(ErrorOf(frame.belief().estimate().pose(), frame), 0.6);
      ASSERT_EQ(frame.has_ekf(), !started.map().map().landmarks().empty());
      EXPECT_LT(frame.has_ekf() ? ErrorOf(frame.ekf().mean(), frame) : 0, 0.6);
    }
  }
  EXPECT_EQ(Must(client_.ListSessions()).sessions_size(), 1);
}

TEST_F(PlaygroundTest, DrivesKidnapsAndTunes) {
  const web::StartRunResponse started = Start("office", R"("pose_known": true)");
  const web::Frame driven = Step(started.run(), R"("drive": {"forward_m_s": 1})");
  EXPECT_NEAR(ErrorOf(started.frame().truth(), driven), 0.1, 1e-6);

  const web::Frame staged = Step(started.run(), R"("stages": true,
      "options": {"particles": {"min_count": 70, "max_count": 70}, "resampling": {"interval": 1}})");
  EXPECT_GT(staged.stages().predicted().weights_size(), 0);
  EXPECT_EQ(staged.stages().resampled().weights_size(), 70);

  EXPECT_GT(ErrorOf(staged.truth(), Step(started.run(), R"("kidnap": true)")), 2.8);
}

TEST_F(PlaygroundTest, NamesWhatIsWrongWithARequest) {
  const std::string run = Start("ring").run();
  const auto refusal = [&](const std::string& method, const std::string& body) {
    const DashboardProcess::Reply reply = dashboard_.Call(method, body);
    return reply.error + " " + reply.body;
  };
  using testing::ContainsRegex;
  EXPECT_THAT(refusal("StartRun", R"({"scenario": "moon"})"), ContainsRegex("^INVALID.*moon"));
  EXPECT_THAT(refusal("Step", "{"), ContainsRegex("^INVALID.*StepRequest"));
  EXPECT_THAT(refusal("Step", Body("run", "x", "")), ContainsRegex("^NOT_FOUND"));
  EXPECT_THAT(refusal("Step", Body("run", run, R"("drive": {"turn_rad_s": "NaN"})")),
              ContainsRegex("^INVALID.*drive"));
  EXPECT_THAT(refusal("Step", Body("run", run, R"("options": {"scan": {"sigma_hit_m": -1}})")),
              ContainsRegex("^INVALID.*sigma_hit_m"));
}

TEST_F(PlaygroundTest, KeepsAtMostEightRunsAndLeavesNoneBehind) {
  for (int i = 0; i < 10; ++i) dashboard_.Call("StartRun", R"({"scenario": "beacons"})");
  EXPECT_EQ(Must(client_.ListSessions()).sessions_size(), 8);

  dashboard_.process().Signal(SIGINT);
  EXPECT_EQ(dashboard_.process().Wait().exit_code, 0);
  EXPECT_EQ(Must(client_.ListSessions()).sessions_size(), 0);
}

TEST_F(PlaygroundTest, IsOffUnlessAskedFor) {
  const DashboardProcess plain({"--server", server_.address()});
  EXPECT_EQ(FromJson<web::Site>(plain.Call("GetSite").body).scenarios_size(), 0);
  EXPECT_EQ(plain.Call("StartRun", R"({"scenario": "ring"})").error, "UNIMPLEMENTED");
}

}  // namespace
}  // namespace fleetloc::test
