#include <functional>
#include <memory>

#include "client/sdk/client.h"
#include "fleetloc/v1/fleet.grpc.pb.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "tests/support/checks.h"

namespace fleetloc::client {
namespace {

using test::FailsWith;
using test::Must;

// Keeps one name's history. It has something to publish, or to go back to, at every call.
class VersionServer : v1::FleetService::Service {
 public:
  VersionServer() {
    Add(v1::MapVersion::CAUSE_UPLOAD, "otto");
    grpc::ServerBuilder builder;
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
  }

  Client client() { return Client(server_->InProcessChannel({})); }

  const v1::MapVersion& Add(v1::MapVersion::Cause cause, const std::string& author) {
    v1::MapVersion& version = *history.add_versions();
    version.set_version(history.versions_size());
    version.set_cause(cause);
    version.set_author(author);
    return version;
  }

  v1::GetMapHistoryResponse history;
  // Happens in place of the next change, whose caller is told that the link has failed.
  std::function<void()> during_outage;

 private:
  template <typename Response>
  grpc::Status Change(uint32_t expected_version, v1::MapVersion::Cause cause, Response& response) {
    if (during_outage) {
      std::exchange(during_outage, {})();
      return {grpc::UNAVAILABLE, "the link broke"};
    }
    if (expected_version != 0 && std::cmp_not_equal(expected_version, history.versions_size())) {
      return {grpc::ABORTED, "another version"};
    }
    *response.mutable_version() = Add(cause, "otto");
    return grpc::Status::OK;
  }

  grpc::Status PublishMap(grpc::ServerContext* /*context*/, const v1::PublishMapRequest* request,
                          v1::PublishMapResponse* response) override {
    return Change(request->expected_version(), v1::MapVersion::CAUSE_PUBLISH, *response);
  }
  grpc::Status RollBackMap(grpc::ServerContext* /*context*/, const v1::RollBackMapRequest* request,
                           v1::RollBackMapResponse* response) override {
    return Change(request->expected_version(), v1::MapVersion::CAUSE_ROLLBACK, *response);
  }
  grpc::Status GetMapHistory(grpc::ServerContext* /*context*/,
                             const v1::GetMapHistoryRequest* /*request*/,
                             v1::GetMapHistoryResponse* response) override {
    *response = history;
    return grpc::Status::OK;
  }
  grpc::Status DescribeMap(grpc::ServerContext* /*context*/,
                           const v1::DescribeMapRequest* /*request*/,
                           v1::DescribeMapResponse* response) override {
    response->mutable_map()->set_version(history.versions_size());
    return grpc::Status::OK;
  }
  grpc::Status GetCaller(grpc::ServerContext* /*context*/, const v1::GetCallerRequest* /*request*/,
                         v1::GetCallerResponse* response) override {
    response->set_name("otto");
    return grpc::Status::OK;
  }

  std::unique_ptr<grpc::Server> server_;
};

TEST(MapCallsTest, AChangeWhoseReplyIsLostIsMadeOnceAndReported) {
  VersionServer server;
  server.during_outage = [&] { server.Add(v1::MapVersion::CAUSE_PUBLISH, "otto"); };
  const v1::PublishMapResponse published = Must(server.client().PublishMap({}));
  EXPECT_EQ(published.version().version(), 2);
  EXPECT_EQ(published.map().version(), 2);

  server.during_outage = [&] { server.Add(v1::MapVersion::CAUSE_ROLLBACK, "otto"); };
  EXPECT_EQ(Must(server.client().RollBackMap({})).version().version(), 3);
  EXPECT_EQ(server.history.versions_size(), 3);
}

TEST(MapCallsTest, AChangeThatNeverArrivedIsSentAgain) {
  VersionServer server;
  server.during_outage = [] {};
  EXPECT_EQ(Must(server.client().PublishMap({})).version().version(), 2);
}

TEST(MapCallsTest, TakesNoCreditForAVersionThatItDidNotMake) {
  VersionServer server;
  const auto aborted = FailsWith(absl::StatusCode::kAborted, "another version");
  server.during_outage = [&] { server.Add(v1::MapVersion::CAUSE_PUBLISH, "olga"); };
  EXPECT_THAT(server.client().PublishMap({}).status(), aborted);
  server.during_outage = [&] { server.Add(v1::MapVersion::CAUSE_PUBLISH, "otto"); };
  EXPECT_THAT(server.client().RollBackMap({}).status(), aborted);

  v1::PublishMapRequest stale;
  stale.set_expected_version(2);
  EXPECT_THAT(server.client().PublishMap(stale).status(), aborted);
}

}  // namespace
}  // namespace fleetloc::client
