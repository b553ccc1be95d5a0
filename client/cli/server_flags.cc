#include "client/cli/server_flags.h"

#include <cstdlib>
#include <utility>

#include "client/formats/io/input.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

// Several times the bundle of all public authorities.
constexpr size_t kMaxCredentialBytes = 1 << 20;

}  // namespace

void ServerFlags::AddTo(Command command) {
  address_ = client::Connection().address;
  command.Option("--server", "ADDRESS", address_, "The server's HOST:PORT.")
      .FromEnvironment("FLEETLOC_SERVER");
  AddCredentialsTo(command);
}

void ServerFlags::AddEmbeddableTo(Command command) {
  embeddable_ = true;
  command.Option("--server", "ADDRESS", address_,
                 "The server's HOST:PORT. Default: a server inside this process.");
  AddCredentialsTo(command);
}

void ServerFlags::AddCredentialsTo(Command command) {
  command.Option("--ca-file", "FILE", ca_file_, "The certificate to trust the server by.")
      .FromEnvironment("FLEETLOC_CA_FILE");
  command
      .Option("--token-file", "FILE", token_file_,
              "A file that holds the token. Default: the token in $FLEETLOC_TOKEN.")
      .FromEnvironment("FLEETLOC_TOKEN_FILE");
  command.Switch("--insecure", insecure_, "Connects without TLS, even off loopback.");
}

absl::StatusOr<client::Connection> ServerFlags::ReadConnection() const {
  client::Connection connection = {.address = address_, .insecure = insecure_};
  if (!ca_file_.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(connection.ca_pem, formats::ReadFile(ca_file_, kMaxCredentialBytes));
  }
  if (!token_file_.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(connection.token,
                              formats::ReadFile(token_file_, kMaxCredentialBytes));
  } else if (const char* token = std::getenv("FLEETLOC_TOKEN")) {
    connection.token = token;
  }
  return connection;
}

absl::StatusOr<Service> ServerFlags::Open() const {
  if (embedded()) {
    FLEETLOC_ASSIGN_OR_RETURN(auto server, server::Server::Start());
    client::Client client(server->InProcessChannel());
    return Service{std::move(server), std::move(client)};
  }
  FLEETLOC_ASSIGN_OR_RETURN(const client::Connection connection, ReadConnection());
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(connection));
  return Service{nullptr, client.WithPatience({.retry_for = std::chrono::seconds(1)})};
}

}  // namespace fleetloc::cli
