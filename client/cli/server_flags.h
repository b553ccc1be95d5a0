#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/sdk/client.h"
#include "server/rpc/server.h"

namespace fleetloc::cli {

// A client, with the server in this process that it talks to, if any.
struct Service {
  std::unique_ptr<server::Server> embedded;
  client::Client client;
};

// --server, --ca-file, --token-file and --insecure. A token has no flag of its own, since other
// users can read a command line; it may be in $FLEETLOC_TOKEN.
class ServerFlags {
 public:
  // For a command that needs a running server: by default $FLEETLOC_SERVER, or the local one.
  void AddTo(Command command);
  // For a command that without --server starts its own. It ignores $FLEETLOC_SERVER, so that a
  // trial never lands on a fleet's server by accident.
  void AddEmbeddableTo(Command command);

  bool embedded() const { return embeddable_ && address_.empty(); }

  // The client gives up after a second if there is no server; see Client::WithPatience.
  absl::StatusOr<Service> Open() const;

  // For a command that opens connections itself. Not for an embedded server.
  absl::StatusOr<client::Connection> ReadConnection() const;

 private:
  void AddCredentialsTo(Command command);

  bool embeddable_ = false;
  std::string address_;
  std::filesystem::path ca_file_;
  std::filesystem::path token_file_;
  bool insecure_ = false;
};

// Adds `flags->server` to the command, which then runs `action` with a client of that server.
template <typename Flags>
void RunsOnServer(Command command, const std::shared_ptr<Flags>& flags,
                  absl::Status (*action)(const Flags&, const client::Client&)) {
  flags->server.AddTo(command);
  command.Runs([flags, action] {
    const absl::StatusOr<Service> service = flags->server.Open();
    return service.ok() ? action(*flags, service->client) : service.status();
  });
}

}  // namespace fleetloc::cli
