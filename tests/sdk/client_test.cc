#include "client/sdk/client.h"

#include <thread>

#include "client/sdk/session.h"
#include "tests/sdk/scripted_server.h"
#include "tests/support/checks.h"

namespace fleetloc::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;

TEST(ClientTest, RepeatsAnUpdateUnderTheSameNumber) {
  ScriptedServer server;
  Session session = Must(Session::Start(server.client(), {}));
  server.FailNext({grpc::UNAVAILABLE, grpc::UNKNOWN, grpc::DEADLINE_EXCEEDED});
  v1::UpdateRequest update;
  Must(session.Update(update));
  Must(session.Update(update));

  std::vector<uint64_t> sequences;
  for (const v1::UpdateRequest& sent : server.seen().updates) sequences.push_back(sent.sequence());
  EXPECT_THAT(sequences, testing::ElementsAre(1, 1, 1, 1, 2));
}

TEST(ClientTest, UpdatesInTurnGoOnAfterARetryAndARefusal) {
  ScriptedServer server;
  Session session = Must(Session::Start(server.client(), {}));
  server.FailNext(
      {grpc::OK, grpc::UNKNOWN, grpc::OK, grpc::INVALID_ARGUMENT, grpc::INVALID_ARGUMENT});
  v1::UpdateRequest update;
  std::vector<double> answered;
  session.UpdateInTurn(update, [&](const absl::StatusOr<v1::UpdateResponse>& outcome) {
    answered.push_back(outcome.ok() ? outcome->estimate().stamp_s() : -1);
    update.set_stamp_s(update.stamp_s() + 1);
    return answered.size() < 5 ? &update : nullptr;
  });
  EXPECT_THAT(answered, testing::ElementsAre(0, 1, -1, 3, 4));
  EXPECT_EQ(server.seen().updates.back().sequence(), 5);
}

TEST(ClientTest, RepeatsNeitherARefusedCallNorADrill) {
  ScriptedServer server;
  server.FailNext({grpc::INVALID_ARGUMENT, grpc::UNAVAILABLE});
  EXPECT_THAT(server.client().Reset({}).status(),
              FailsWith(StatusCode::kInvalidArgument, "scripted"));
  v1::KidnapRequest drill;
  drill.mutable_drill();
  EXPECT_THAT(server.client().Kidnap(drill).status(), FailsWith(StatusCode::kUnavailable, ""));
  EXPECT_EQ(server.seen().calls, 2);
}

TEST(ClientTest, GivesUpAtTheDeadline) {
  ScriptedServer server;
  server.With([](auto& script) { script.stalled = true; });
  const std::chrono::milliseconds brief(20);
  EXPECT_THAT(server.client().WithPatience({brief, brief}).Update({}).status(),
              FailsWith(StatusCode::kDeadlineExceeded, ""));
}

TEST(ClientTest, AStopCancelsTheCallUnderWay) {
  ScriptedServer server;
  server.With([](auto& script) { script.stalled = true; });
  absl::Status status;
  {
    const std::jthread caller([&](const std::stop_token& stop) {
      status = server.client().WithStop(stop).Update({}).status();
    });
    ASSERT_TRUE(test::Eventually([&] { return !server.seen().updates.empty(); }));
  }
  EXPECT_THAT(status, FailsWith(StatusCode::kCancelled, ""));
}

TEST(ClientTest, SendsTokenAndEncodedSession) {
  ScriptedServer server;
  v1::ResetRequest reset;
  reset.set_session("Süd 7/a-b_c%");
  Must(Must(server.client().WithToken("secret\r\n")).Reset(reset));
  EXPECT_EQ(server.seen().session_header, "S%C3%BCd%207%2Fa-b_c%25");
  EXPECT_EQ(server.seen().authorization, "Bearer secret");
  EXPECT_THAT(server.client().WithToken("two\nlines").status(),
              FailsWith(StatusCode::kInvalidArgument, "one word"));
}

TEST(ClientTest, ReopensABrokenStreamButNotARefusedOne) {
  ScriptedServer server;
  server.FailNext({grpc::UNAVAILABLE, grpc::UNKNOWN, grpc::NOT_FOUND});
  int beliefs = 0;
  EXPECT_THAT(server.client().WatchBelief({}, [&](const v1::Belief&) { return ++beliefs < 10; }),
              FailsWith(StatusCode::kNotFound, "scripted"));
  EXPECT_EQ(beliefs, 3);
}

TEST(ClientTest, RefusesAMalformedConnection) {
  for (const char* address : {"", "localhost", ":1", "localhost:0", "localhost:70000",
                              "localhost:http", "http://localhost:1"}) {
    EXPECT_THAT(Client::Connect({.address = address}).status(),
                FailsWith(StatusCode::kInvalidArgument, "HOST:PORT"));
  }
  EXPECT_THAT(Client::Connect({.ca_pem = "server.crt"}).status(),
              FailsWith(StatusCode::kInvalidArgument, "PEM"));
}

}  // namespace
}  // namespace fleetloc::client
