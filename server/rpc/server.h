#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/rpc/config.h"

namespace grpc {
class Channel;
}

namespace fleetloc::server {

// Both gRPC services, with their sessions, maps and threads. `fleetloc-server` is one of these, and
// a program can embed its own:
//
//   FLEETLOC_ASSIGN_OR_RETURN(auto server, Server::Start());
//   auto stub = v1::LocalizationService::NewStub(server->InProcessChannel());
class Server {
 public:
  // Returns once calls are served. The error names the setting, address or file at fault.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Config& config = {});

  // Drains: finishes the calls under way, ends the streams and checkpoints every session.
  ~Server();

  // Reaches the services without a socket. It must not be used after the server is gone.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // The port that was bound, or 0 without a listener.
  int port() const;

 private:
  class Impl;
  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc::server
