#include "server/rpc/server.h"

#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "proto/address.h"
#include "server/auth/certificate.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/rpc/health.h"
#include "server/rpc/services.h"

namespace fleetloc::server {
namespace {

// Calls under way get this long. Only a stream whose reader has stalled needs all of it.
constexpr std::chrono::seconds kDrainTime(3);
// Threads for calls other than Update and the streams, such as a whole fleet's resets at once.
constexpr int kMaxBlockingCalls = 4096;

absl::Status CheckListener(const Config& config) {
  if (config.listen.empty()) return absl::OkStatus();
  const std::optional<Address> address = Address::Parse(config.listen);
  if (!address) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--listen is '", config.listen, "'; it must be HOST:PORT, as in 127.0.0.1:50051"));
  }
  if (address->IsLoopback() || !config.credentials.empty()) return absl::OkStatus();
  if (config.insecure) {
    Log(LogLevel::kWarning, "no TLS and no tokens: whoever reaches the port is an operator");
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "anyone on the network could reach ", config.listen,
      "; run `fleetloc-server credentials create DIR` and give --credentials DIR, or else "
      "--insecure"));
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const Config& config) {
  if (config.redis.empty())
    return OpenSqliteStore(config.state.empty() ? ":memory:" : config.state);
  if (!config.state.empty()) return absl::InvalidArgumentError("give --state or --redis, not both");
  return OpenRedisStore(config.redis);
}

void Tune(const Config& config, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(config.max_message_mb << 20);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(config.fleet.max_watchers + kMaxBlockingCalls));
  // Otherwise a second server would bind the same port and take half of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Frees what a robot held when it drove out of the network's reach.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Robots ping often, to notice a dead link soon.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 100);
}

}  // namespace

class Server::Impl {
 public:
  Impl(const Config& config, std::unique_ptr<Store> store, std::unique_ptr<TokenRegistry> tokens)
      : fleet_(config.threads, config.fleet, std::move(store)),
        metrics_(fleet_),
        gate_(std::move(tokens), metrics_) {}

  ~Impl() {
    if (!server_) return;
    waker_ = {};
    server_->GetHealthCheckService()->Shutdown();
    gate_.EndStreams();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  absl::Status Serve(const Config& config) {
    if (!config.metrics.empty()) FLEETLOC_RETURN_IF_ERROR(metrics_.Expose(config.metrics));
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Tune(config, builder);
    builder.RegisterService(localization_service_.get()).RegisterService(fleet_service_.get());
    if (!config.listen.empty()) {
      FLEETLOC_ASSIGN_OR_RETURN(auto credentials, TransportCredentials(config));
      builder.AddListeningPort(config.listen, std::move(credentials), &port_);
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", config.listen,
                                                 ": it is in use, or not this machine's"));
    }
    if (!config.listen.empty()) KeepAwake();
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() const {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    return server_->InProcessChannel(arguments);
  }

  int port() const { return port_; }

 private:
  // After a second without work, each of gRPC's callback threads sleeps for 100 ms. A robot that
  // spoke to a quiet server just then would wait for them.
  void KeepAwake() {
    waker_ = Repeat(std::chrono::milliseconds(700),
                    [channel = InProcessChannel()] { CheckServing(channel).IgnoreError(); });
  }

  absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> TransportCredentials(
      const Config& config) {
    if (config.credentials.empty()) return grpc::InsecureServerCredentials();
    FLEETLOC_ASSIGN_OR_RETURN(const Certificate certificate, ReadCertificate(config.credentials));
    grpc::SslServerCredentialsOptions options;
    options.pem_key_cert_pairs.push_back({certificate.key, certificate.chain});
    std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(options);
    credentials->SetAuthMetadataProcessor(gate_.MakeHeaderCheck());
    return credentials;
  }

  Fleet fleet_;
  Metrics metrics_;
  Gate gate_;
  const std::unique_ptr<grpc::Service> localization_service_ =
      MakeLocalizationService(fleet_, gate_);
  const std::unique_ptr<grpc::Service> fleet_service_ = MakeFleetService(fleet_, gate_);
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
  std::jthread waker_;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Config& config) {
  FLEETLOC_RETURN_IF_ERROR(CheckListener(config));
  std::unique_ptr<TokenRegistry> tokens;
  if (!config.credentials.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(tokens, TokenRegistry::Open(config.credentials));
  }
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(config));
  auto impl = std::make_unique<Impl>(config, std::move(store), std::move(tokens));
  FLEETLOC_RETURN_IF_ERROR(impl->Serve(config));
  return std::unique_ptr<Server>(new Server(std::move(impl)));
}

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Server::~Server() = default;

std::shared_ptr<grpc::Channel> Server::InProcessChannel() const {
  return impl_->InProcessChannel();
}

int Server::port() const { return impl_->port(); }

}  // namespace fleetloc::server
