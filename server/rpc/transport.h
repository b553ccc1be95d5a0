#pragma once

#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/server_builder.h"
#include "net/listener.h"
#include "server/rpc/config.h"
#include "server/rpc/connections.h"

namespace fleetloc::server {

// gRPC's settings and limits, and the listener that feeds it. gRPC's own listener takes any number
// of connections, and stops for good once it has run out of descriptors.
class Transport {
 public:
  Transport(const Config& config, Connections& connections);

  // Before the server is built. `credentials` is null without a listener.
  absl::Status Configure(grpc::ServerBuilder& builder,
                         std::shared_ptr<grpc::ServerCredentials> credentials);
  // After it has started, and before it is shut down.
  void Start();
  void Stop();

  int port() const { return port_; }

 private:
  void HandOver(int socket, const std::string& peer);
  void SizeBuffers(int connection_count);

  const Config config_;
  Connections& connections_;
  grpc::ResourceQuota quota_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<net::Listener> listener_;
  int port_ = 0;
  std::jthread counter_;
};

}  // namespace fleetloc::server
