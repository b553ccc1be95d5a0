#include "server/rpc/server.h"

#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "proto/address.h"
#include "server/auth/certificate.h"
#include "server/base/log.h"
#include "server/base/periodic.h"
#include "server/rpc/health.h"
#include "server/rpc/services.h"
#include "server/rpc/transport.h"

namespace fleetloc::server {
namespace {

// Calls under way get this long. Only a stream whose reader has stalled needs all of it.
constexpr std::chrono::milliseconds kDrainTime(3000);
// Slow work is broken off a little earlier, so that its callers still get their replies.
constexpr std::chrono::milliseconds kWorkTime(2500);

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
  return OpenRedisStore(config.redis, config.trust_redis);
}

}  // namespace

class Server::Impl {
 public:
  Impl(const Config& config, std::unique_ptr<Store> store, std::unique_ptr<TokenRegistry> tokens)
      : fleet_(config.threads, config.fleet, std::move(store)),
        connections_(fleet_.resources().memory_bytes),
        metrics_(fleet_, connections_),
        gate_(std::move(tokens), metrics_, connections_),
        transport_(config, connections_) {}

  ~Impl() {
    if (!server_) return;
    waker_ = {};
    server_->GetHealthCheckService()->Shutdown();
    gate_.EndStreams();
    transport_.Stop();
    const std::jthread interrupter = After(kWorkTime, [this] { fleet_.Interrupt(); });
    server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  }

  absl::Status Serve(const Config& config) {
    if (!config.metrics.empty()) FLEETLOC_RETURN_IF_ERROR(metrics_.Expose(config.metrics));
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    FLEETLOC_ASSIGN_OR_RETURN(auto credentials, TransportCredentials(config));
    FLEETLOC_RETURN_IF_ERROR(transport_.Configure(builder, std::move(credentials)));
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> limits;
    limits.push_back(Gate::MakeReflectionLimit());
    builder.experimental().SetInterceptorCreators(std::move(limits));
    builder.RegisterService(localization_service_.get()).RegisterService(fleet_service_.get());
    server_ = builder.BuildAndStart();
    if (!server_) return absl::InvalidArgumentError("gRPC cannot start with these credentials");
    transport_.Start();
    if (!config.listen.empty()) KeepAwake();
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() const {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    return server_->InProcessChannel(arguments);
  }

  int port() const { return transport_.port(); }

 private:
  // After a second without work, each of gRPC's callback threads sleeps for 100 ms. A robot that
  // spoke to a quiet server just then would wait for them.
  void KeepAwake() {
    waker_ = Repeat(std::chrono::milliseconds(700),
                    [channel = InProcessChannel()] { CheckServing(channel).IgnoreError(); });
  }

  absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> TransportCredentials(
      const Config& config) {
    if (config.listen.empty()) return nullptr;
    if (config.credentials.empty()) return grpc::InsecureServerCredentials();
    FLEETLOC_ASSIGN_OR_RETURN(const Certificate certificate, ReadCertificate(config.credentials));
    grpc::SslServerCredentialsOptions options;
    options.pem_key_cert_pairs.push_back({certificate.key, certificate.chain});
    std::shared_ptr<grpc::ServerCredentials> credentials = grpc::SslServerCredentials(options);
    credentials->SetAuthMetadataProcessor(gate_.MakeHeaderCheck());
    return credentials;
  }

  Fleet fleet_;
  Connections connections_;
  Metrics metrics_;
  Gate gate_;
  Transport transport_;
  const std::unique_ptr<grpc::Service> localization_service_ =
      MakeLocalizationService(fleet_, gate_);
  const std::unique_ptr<grpc::Service> fleet_service_ = MakeFleetService(fleet_, gate_);
  std::unique_ptr<grpc::Server> server_;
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
