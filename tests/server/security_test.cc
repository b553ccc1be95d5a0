#include <csignal>
#include <filesystem>
#include <functional>
#include <regex>

#include "fleetloc/v1/fleet.pb.h"
#include "tests/server/harness.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using absl::StatusCode;
using client::Client;

using Rpc = std::function<absl::Status(const Client&, const std::string& session)>;

// With an expected version, the SDK makes no other call first.
template <typename Request>
Request AtVersionOne() {
  Request request;
  request.set_map(kOffice);
  request.set_expected_version(1);
  return request;
}

std::map<std::string, Rpc> EveryRpc() {
  using Name = const std::string&;
  const auto once = [](const auto& /*message*/) { return false; };
  return {
      {"LoadMap", [](const Client& c, Name) { return c.LoadMap("new", BeaconMap(1)).status(); }},
      {"Reset",
       [](const Client& c, Name s) { return c.Reset(OfficeRobot(s).ResetRequest()).status(); }},
      {"Update",
       [](const Client& c, Name s) {
         OfficeRobot robot(s);
         robot.set_epoch(c.GetSession(s).value_or(v1::GetSessionResponse()).summary().epoch());
         return c.Update(robot.NextUpdate()).status();
       }},
      {"Kidnap",
       [](const Client& c, Name s) { return c.Kidnap(ForSession<v1::KidnapRequest>(s)).status(); }},
      {"GetBelief",
       [](const Client& c, Name s) {
         return c.GetBelief(ForSession<v1::GetBeliefRequest>(s)).status();
       }},
      {"GetCaller", [](const Client& c, Name) { return c.GetCaller().status(); }},
      {"ListMaps", [](const Client& c, Name) { return c.ListMaps().status(); }},
      {"DescribeMap", [](const Client& c, Name) { return c.DescribeMap(kOffice).status(); }},
      {"GetMap", [](const Client& c, Name) { return c.GetMap(kOffice).status(); }},
      {"DeleteMap", [](const Client& c, Name) { return c.DeleteMap("spare"); }},
      {"GetMapChanges", [](const Client& c, Name) { return c.GetMapChanges(kOffice).status(); }},
      {"PublishMap",
       [](const Client& c, Name) {
         return c.PublishMap(AtVersionOne<v1::PublishMapRequest>()).status();
       }},
      {"GetMapHistory", [](const Client& c, Name) { return c.GetMapHistory(kOffice).status(); }},
      {"RollBackMap",
       [](const Client& c, Name) {
         auto request = AtVersionOne<v1::RollBackMapRequest>();
         request.set_version(1);
         return c.RollBackMap(request).status();
       }},
      {"ListSessions", [](const Client& c, Name) { return c.ListSessions().status(); }},
      {"GetSession", [](const Client& c, Name s) { return c.GetSession(s).status(); }},
      {"DeleteSession", [](const Client& c, Name s) { return c.DeleteSession(s); }},
      {"WatchFleet", [=](const Client& c, Name) { return c.WatchFleet({}, once); }},
      {"SetOptions",
       [](const Client& c, Name s) {
         return c.SetOptions(ForSession<v1::SetOptionsRequest>(s)).status();
       }},
      {"GetRecording", [](const Client& c, Name s) { return c.GetRecording(s).status(); }}};
}

class SecurityTest : public testing::Test {
 protected:
  SecurityTest() { Must(admin_.LoadMap(kOffice, OfficeMap())); }

  Client As(const std::string& name) const {
    return ClientOf(credentials_.As(name, server_.address()));
  }

  Credentials credentials_;
  ServerProcess server_{{"--credentials", credentials_.folder(), "--log-level", "debug"}};
  Client admin_ = As("admin");
};

// The expectations are read from the table in the docs.
TEST_F(SecurityTest, EveryRpcGivesEveryCallerTheDocumentedAnswer) {
  const std::string docs = Slurp(FLEETLOC_SOURCE_DIR "/docs/security.md");
  const std::map<std::string, Rpc> rpcs = EveryRpc();
  const Client robot = As("amr");
  const Client viewer = As("guest");
  const auto check = [&](const std::string& name) {
    SCOPED_TRACE(name);
    std::smatch row;
    ASSERT_TRUE(std::regex_search(
        docs, row, std::regex("\\| `" + name + R"(` \| (yes|own|no) \| (yes|no) \| (yes) \|)")));
    const auto answer = [&](const Client& caller, const std::string& session) {
      Must(admin_.LoadMap("spare", BeaconMap(0)));
      admin_.DeleteSession(session).IgnoreError();
      Must(admin_.Reset(OfficeRobot(session).ResetRequest()));
      return rpcs.at(name)(caller, session).code();
    };
    const auto ok_if = [](bool may) {
      return may ? StatusCode::kOk : StatusCode::kPermissionDenied;
    };
    EXPECT_EQ(answer(Must(admin_.WithToken("")), "amr"), StatusCode::kUnauthenticated);
    EXPECT_EQ(answer(Must(admin_.WithToken("floc_wrong")), "amr"), StatusCode::kUnauthenticated);
    EXPECT_EQ(answer(robot, "amr"), ok_if(row[1] != "no"));
    EXPECT_EQ(answer(robot, "amr2"), ok_if(row[1] == "yes"));
    EXPECT_EQ(answer(viewer, "guest"), ok_if(row[2] == "yes"));
    EXPECT_EQ(answer(admin_, "amr"), StatusCode::kOk);
  };
  for (const auto* file : {v1::ResetRequest::descriptor()->file(), v1::Role_descriptor()->file()}) {
    for (int i = 0; i < file->service(0)->method_count(); ++i) {
      check(file->service(0)->method(i)->name());
    }
  }
  EXPECT_THAT(robot.DescribeMap("attic").status(), FailsWith(StatusCode::kNotFound, "map load"));
  EXPECT_EQ(Must(viewer.GetCaller()).role(), v1::ROLE_VIEWER);

  server_.process().Signal(SIGTERM);
  const Outcome log = server_.process().Wait();
  EXPECT_THAT(log.err, testing::HasSubstr(R"("method":"Kidnap","caller":"admin","subject":"amr")"));
  EXPECT_FALSE(absl::StrContains(log.err + log.out, "floc_"));
  EXPECT_FALSE(absl::StrContains(Slurp(credentials_.folder() + "/tokens"), "floc_"));
}

TEST_F(SecurityTest, RevokingATokenEndsItsStreamWithoutARestart) {
  const Client viewer = As("guest");
  bool revoked = false;
  const absl::Status end = viewer.WatchFleet({}, [&](const v1::WatchFleetResponse&) {
    if (!std::exchange(revoked, true)) {
      EXPECT_EQ(FleetlocServer({"credentials", "revoke", credentials_.folder(), "guest"}).err, "");
    }
    return true;
  });
  EXPECT_THAT(end, FailsWith(StatusCode::kUnauthenticated, "revoked"));
  EXPECT_TRUE(absl::IsUnauthenticated(viewer.ListMaps().status()));
  EXPECT_TRUE(admin_.ListMaps().ok());
  EXPECT_EQ(FleetlocServer({"credentials", "list", credentials_.folder()}).out,
            "robot amr\noperator admin\n");
}

TEST_F(SecurityTest, ARobotCannotTakeAllTheStreams) {
  const Client robot = As("amr");
  Must(robot.Reset(OfficeRobot("amr").ResetRequest()));
  const auto request = ForSession<v1::GetBeliefRequest>("amr");
  // Each stream opens the next, and stays open meanwhile.
  int opened = 0;
  absl::Status refusal;
  const std::function<bool(const v1::Belief&)> open_another = [&](const v1::Belief& /*belief*/) {
    EXPECT_TRUE(admin_.GetBelief(request).ok());
    if (++opened < 20) refusal.Update(robot.WatchBelief(request, open_another));
    return false;
  };
  Must(robot.WatchBelief(request, open_another));
  EXPECT_EQ(opened, 8);
  EXPECT_THAT(refusal, FailsWith(StatusCode::kResourceExhausted, "robot 'amr' is at its limit"));
  EXPECT_TRUE(Eventually([&] { return robot.GetBelief(request).ok(); }));
}

TEST_F(SecurityTest, OnlyTlsWithTheRightCertificateGetsThrough) {
  const auto reaches = [](const client::Connection& connection) {
    return ClientOf(connection).WithPatience({.retry_for = {}}).GetCaller().ok();
  };
  client::Connection connection = credentials_.As("admin", server_.address());
  EXPECT_TRUE(reaches(connection));
  connection.ca_pem = Credentials().As("admin", "").ca_pem;
  EXPECT_FALSE(reaches(connection));
  connection.ca_pem.clear();
  EXPECT_FALSE(reaches(connection));

  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(credentials_.folder() + "/server.key").permissions(),
            perms::owner_read | perms::owner_write);
  const std::vector<std::string> health = {"health", "--listen", server_.address(), "--credentials",
                                           credentials_.folder()};
  const Outcome serving = FleetlocServer(health);
  EXPECT_EQ(serving.out, "serving\n") << serving;
  server_.Kill();
  EXPECT_EQ(FleetlocServer(health).exit_code, 1);
}

TEST(CredentialsTest, AreNeededOffLoopbackAndAreNeverReplaced) {
  // An address reserved for documentation, so that nothing is exposed even if the check fails.
  const std::vector<std::string> open = {"--listen", "192.0.2.1:50051", "--state", ":memory:"};
  EXPECT_THAT(FleetlocServer(open).err,
              testing::HasSubstr("--credentials DIR, or else --insecure"));

  const Credentials credentials;
  const auto create = [&](const char* flag, const char* value) {
    return FleetlocServer({"credentials", "create", credentials.folder(), flag, value}).err;
  };
  const std::string certificate = credentials.As("amr", "").ca_pem;
  EXPECT_THAT(create("--viewer", "amr"), testing::HasSubstr("has a token already"));
  EXPECT_THAT(create("--host", "loc.example.com"), testing::HasSubstr("is not for"));
  EXPECT_THAT(create("--robot", "a\nb"), testing::HasSubstr("printable"));
  EXPECT_EQ(create("--robot", "a b"), "");
  EXPECT_EQ(credentials.As("amr", "").ca_pem, certificate);
}

}  // namespace
}  // namespace fleetloc::test
