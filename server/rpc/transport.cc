#include "server/rpc/transport.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <chrono>
#include <utility>

#include "core/base/status_macros.h"
#include "server/base/periodic.h"

namespace fleetloc::server {
namespace {

// Threads for calls other than Update and the streams, such as a whole fleet's resets at once.
constexpr int kMaxBlockingCalls = 4096;
// gRPC's part of what a connection is charged.
constexpr size_t kBufferBytesPerConnection = 64 << 10;
// For data that is sent and never acknowledged; gRPC's own listener sets the same.
constexpr unsigned kUnacknowledgedMs = 20'000;

absl::StatusOr<std::unique_ptr<net::Listener>> Bind(const std::string& listen) {
  const Address address = *Address::Parse(listen);
  // As in gRPC, either wildcard means both families, where the machine has both.
  if (address.host == "0.0.0.0" || address.host == "[::]") {
    auto both = net::Listener::Bind({"[::]", address.port});
    return both.ok() ? std::move(both) : net::Listener::Bind({"0.0.0.0", address.port});
  }
  return net::Listener::Bind(address);
}

}  // namespace

Transport::Transport(const Config& config, Connections& connections)
    : config_(config), connections_(connections) {}

absl::Status Transport::Configure(grpc::ServerBuilder& builder,
                                  std::shared_ptr<grpc::ServerCredentials> credentials) {
  builder.SetMaxReceiveMessageSize(config_.max_message_mb << 20);
  // gRPC unpacks a message before it checks its size, and a stranger's megabyte can make a
  // gigabyte.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetResourceQuota(quota_.SetMaxThreads(config_.fleet.max_watchers + kMaxBlockingCalls));
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
  // Frees what a robot held when it drove out of the network's reach.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Robots ping often, to notice a dead link soon.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 100);
  if (!credentials) return absl::OkStatus();

  FLEETLOC_ASSIGN_OR_RETURN(listener_, Bind(config_.listen));
  port_ = listener_->port();
  acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      std::move(credentials));
  return absl::OkStatus();
}

void Transport::Start() {
  if (!listener_) return;
  counter_ = Repeat(std::chrono::seconds(1), [this] { SizeBuffers(connections_.Count()); });
  listener_->Start([this](int socket, const std::string& peer) { HandOver(socket, peer); });
}

void Transport::Stop() {
  listener_.reset();
  counter_ = {};
}

void Transport::HandOver(int socket, const std::string& peer) {
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &kUnacknowledgedMs, sizeof(kUnacknowledgedMs));
  SizeBuffers(connections_.Add(socket, peer));
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
  connection.fd = socket;
  acceptor_->HandleNewConnection(&connection);
}

// For requests that have not arrived whole. Near this limit gRPC slows the senders down, and beyond
// it cancels calls.
void Transport::SizeBuffers(int connection_count) {
  quota_.Resize((size_t{3} << 20) * config_.max_message_mb +
                connection_count * kBufferBytesPerConnection);
}

}  // namespace fleetloc::server
