#include <atomic>
#include <csignal>
#include <map>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/dashboard/dashboard_process.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Sends the parts with a pause between them, and returns all that comes back.
std::string Exchange(int port, const std::vector<std::string>& parts) {
  const Socket connection(port);
  for (const std::string& part : parts) {
    if (&part != &parts.front()) std::this_thread::sleep_for(std::chrono::milliseconds(200));
    connection.Send(part);
  }
  return connection.ReadAll();
}

// A server with TLS and one token of each role.
class GuardedServer {
 public:
  GuardedServer() {
    std::istringstream lines(
        Process({Program("fleetloc-server"), "credentials", "create", folder_ / "keys", "--robot",
                 "r", "--viewer", "v", "--operator", "o"})
            .Wait()
            .out);
    for (std::string token, role, name; lines >> token >> role >> name;) tokens[role] = token;
    server_.emplace(std::vector<std::string>{"--credentials", folder_ / "keys"});
  }

  std::string File(const std::string& name) const { return folder_ / ("keys/" + name); }

  std::vector<std::string> FlagsWith(std::vector<std::string> flags) const {
    flags.insert(flags.end(), {"--server", server_->address(), "--ca-file", File("server.crt")});
    return flags;
  }

  std::map<std::string, std::string> tokens;

 private:
  TempFolder folder_;
  std::optional<ServerProcess> server_;
};

TEST(ProtectionTest, AnswersOnlyToItsOwnNames) {
  const DashboardProcess dashboard({"--playground", "--host", "Fleet.example.org"});
  const std::map<std::string, int> status_by_host = {
      {"localhost:8080", 200}, {"127.0.0.1", 200},
      {"[::1]:9", 200},        {"fleet.EXAMPLE.org:443", 200},
      {"example.org", 403},    {"localhost.example.org", 403},
      {"192.0.2.1:8080", 403}, {"127.0.0.1.example.org:8080", 403}};
  for (const auto& [host, status] : status_by_host) {
    EXPECT_EQ(dashboard.Http().Get("/", {{"Host", host}})->status, status) << host;
  }
  EXPECT_THAT(Exchange(dashboard.port(), {"GET / HTTP/1.0\r\n\r\n"}), StartsWith("HTTP/1.1 403"));
}

TEST(ProtectionTest, RefusesCallsFromOtherSites) {
  const DashboardProcess dashboard({"--playground"});
  const auto status = [&](const std::string& origin, const std::string& type) {
    return dashboard.Http().Post("/api/GetSite", {{"Origin", origin}}, "", type)->status;
  };
  EXPECT_EQ(status(dashboard.url(), "application/json"), 200);
  EXPECT_EQ(status(dashboard.url(), "text/plain"), 415);
  for (const char* origin : {"http://example.org", "http://127.0.0.1:1", "null"}) {
    EXPECT_EQ(status(origin, "application/json"), 403) << origin;
  }
  EXPECT_EQ(dashboard.Http().Options("/api/Kidnap")->status, 405);
  EXPECT_EQ(dashboard.Http().Get("/api/Kidnap")->status, 404);
  EXPECT_THAT(dashboard.Http().Get("/")->get_header_value("Content-Security-Policy"),
              HasSubstr("frame-ancestors 'none'"));
}

TEST(ProtectionTest, NeverTakesARefusedBodyForTheNextRequest) {
  const DashboardProcess dashboard({"--playground"});
  const std::string body = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
  const std::string head = absl::StrCat(
      "POST /api/GetSite HTTP/1.1\r\nHost: localhost\r\nOrigin: http://example.org\r\n",
      "Content-Length: ", body.size(), "\r\n\r\n");
  EXPECT_THAT(Exchange(dashboard.port(), {head, body}), Not(HasSubstr("200 OK")));
}

TEST(ProtectionTest, RefusesALargeOrUnboundedBodyUnread) {
  const DashboardProcess dashboard({"--playground"});
  const std::string head =
      "POST /api/Kidnap HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
  const std::map<std::string, std::string> status_by_header = {
      {"Content-Length: 1000000000\r\n", "413"},
      {"Transfer-Encoding: chunked\r\n", "411"},
      {"Content-Length: 10\r\nContent-Encoding: gzip\r\n", "411"},
      {"", "411"}};
  for (const auto& [header, status] : status_by_header) {
    EXPECT_THAT(Exchange(dashboard.port(), {absl::StrCat(head, header, "\r\n")}),
                StartsWith("HTTP/1.1 " + status));
  }
}

TEST(ProtectionTest, RefusesAnEndlessHead) {
  const DashboardProcess dashboard({"--playground"});
  const std::string start = "GET / HTTP/1.1\r\nHost: localhost\r\nX: ";
  EXPECT_THAT(Exchange(dashboard.port(), {start + std::string(100'000, 'x')}),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(Exchange(dashboard.port(), {"nonsense\r\n\r\n"}), StartsWith("HTTP/1.1 400"));
}

TEST(ProtectionTest, SilentConnectionsHoldUpNobodyAndAreClosed) {
  const DashboardProcess dashboard({"--playground"});
  // More than it has room for, and each of the last has begun a request.
  const auto silent = SilentConnections(dashboard.port(), 600);
  const auto slow = SilentConnections(dashboard.port(), 100);
  for (const Socket& connection : slow) connection.Send("GET / HTTP/1.1\r\nHost: loc");

  EXPECT_EQ(dashboard.Call("ListMaps").error, "");
  EXPECT_TRUE(dashboard.FirstEvent().has_fleet());
  // It was served while they were still there.
  EXPECT_TRUE(slow.front().Send("alhost\r\n\r\n"));
  EXPECT_THAT(slow.front().ReadAll(), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(slow.back().ReadAll(), "");
}

TEST(ProtectionTest, EachViewerHasTheRightsOfTheirOwnToken) {
  GuardedServer server;
  const DashboardProcess dashboard(server.FlagsWith({"--playground"}));
  const std::string run = R"({"scenario": "ring"})";
  const std::string kidnap = R"({"session": "nobody"})";

  EXPECT_EQ(dashboard.Call("ListMaps").error, "UNAUTHENTICATED");
  EXPECT_EQ(dashboard.Call("ListMaps", "{}", "two words").error, "UNAUTHENTICATED");
  EXPECT_EQ(dashboard.FirstEvent().failure().code(), "UNAUTHENTICATED");
  EXPECT_EQ(dashboard.Call("ListMaps", "{}", server.tokens["robot"]).error, "PERMISSION_DENIED");
  EXPECT_EQ(dashboard.Call("ListMaps", "{}", server.tokens["viewer"]).error, "");
  EXPECT_EQ(dashboard.Call("Kidnap", kidnap, server.tokens["viewer"]).error, "PERMISSION_DENIED");
  EXPECT_EQ(dashboard.Call("StartRun", run, server.tokens["viewer"]).error, "PERMISSION_DENIED");
  EXPECT_EQ(dashboard.Call("Kidnap", kidnap, server.tokens["operator"]).error, "NOT_FOUND");
  EXPECT_EQ(dashboard.Call("StartRun", run, server.tokens["operator"]).error, "");
}

TEST(ProtectionTest, DoesNotOpenAServerWithoutTokensToOtherMachines) {
  const DashboardProcess proxied({"--playground", "--host", "fleet.example.org"});
  EXPECT_THAT(proxied.Call("ListMaps", "{}", "any").body, HasSubstr("the server has no tokens"));
  EXPECT_EQ(proxied.FirstEvent().failure().code(), "FAILED_PRECONDITION");

  const DashboardProcess open({"--playground", "--host", "fleet.example.org", "--insecure-page"});
  EXPECT_EQ(open.Call("ListMaps").error, "");
}

TEST(ProtectionTest, NeedsHttpsOffLoopback) {
  const Outcome outcome = Fleetloc({"dashboard", "--playground", "--listen", "192.0.2.1:0"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("--cert-file"));
}

TEST(ProtectionTest, ServesHttps) {
  const GuardedServer server;
  const DashboardProcess dashboard(server.FlagsWith(
      {"--cert-file", server.File("server.crt"), "--key-file", server.File("server.key")}));
  ASSERT_THAT(dashboard.url(), StartsWith("https://"));
  httplib::Client http = dashboard.Http();
  http.set_ca_cert_path(server.File("server.crt"));
  const httplib::Result page = http.Get("/");
  ASSERT_TRUE(page) << page.error();
  EXPECT_THAT(page->body, HasSubstr("<title>fleetloc</title>"));
}

TEST(ProtectionTest, RefusesAPortThatIsInUse) {
  const DashboardProcess first({"--playground"});
  const Outcome second =
      Fleetloc({"dashboard", "--playground", "--listen", absl::StrCat("127.0.0.1:", first.port())});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.err, HasSubstr("in use"));
}

TEST(ProtectionTest, AFullHouseTurnsViewersAwayAndStillAnswers) {
  constexpr int kViewers = 20;
  DashboardProcess dashboard({"--playground", "--max-viewers", absl::StrCat(kViewers)});
  std::atomic<int> watching = 0;
  std::vector<std::jthread> viewers(kViewers);
  for (std::jthread& viewer : viewers) {
    viewer = std::jthread([&](const std::stop_token& stop) {
      bool counted = false;
      dashboard.Watch("{}", [&](const web::WatchEvent& event) {
        if (event.has_fleet() && !std::exchange(counted, true)) ++watching;
        return !stop.stop_requested();
      });
    });
  }
  ASSERT_TRUE(Eventually([&] { return watching == kViewers; }));

  EXPECT_EQ(dashboard.FirstEvent().failure().code(), "RESOURCE_EXHAUSTED");
  EXPECT_EQ(dashboard.Call("ListMaps").error, "");
  viewers.pop_back();
  EXPECT_TRUE(Eventually([&] { return dashboard.FirstEvent().has_fleet(); }));

  // Nor do open streams keep it from ending.
  dashboard.process().Signal(SIGTERM);
  EXPECT_EQ(dashboard.process().Wait().exit_code, 0);
}

}  // namespace
}  // namespace fleetloc::test
