#include "client/cli/server_flags.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/formats/io/line_reader.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

// A token or certificates, with whatever line ends and marks an editor gave them undone.
absl::StatusOr<std::string> ReadCredential(const std::filesystem::path& path) {
  // Several times the bundle of all public authorities.
  constexpr size_t kMaxBytes = 1 << 20;
  FLEETLOC_ASSIGN_OR_RETURN(auto input, formats::Input::Open(path));
  formats::LineReader lines(path, std::move(input));
  std::string text;
  while (text.size() <= kMaxBytes) {
    FLEETLOC_ASSIGN_OR_RETURN(const auto line, lines.Next());
    if (!line && text.empty()) return formats::FileError(path, "is empty");
    if (!line) return text;
    absl::StrAppend(&text, *line, "\n");
  }
  return formats::FileError(path, "is too long for a token or a certificate");
}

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
    FLEETLOC_ASSIGN_OR_RETURN(connection.ca_pem, ReadCredential(ca_file_));
  }
  if (!token_file_.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(connection.token, ReadCredential(token_file_));
  } else if (const char* token = std::getenv("FLEETLOC_TOKEN")) {
    connection.token = token;
  }
  return connection;
}

absl::StatusOr<Service> ServerFlags::Open() const {
  if (embedded()) {
    server::Config config;
    // Nobody could ask for it.
    config.fleet.gather_evidence = false;
    FLEETLOC_ASSIGN_OR_RETURN(auto server, server::Server::Start(config));
    client::Client client(server->InProcessChannel());
    return Service{std::move(server), std::move(client)};
  }
  FLEETLOC_ASSIGN_OR_RETURN(const client::Connection connection, ReadConnection());
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(connection));
  return Service{nullptr, client.WithPatience({.retry_for = std::chrono::seconds(1)})};
}

}  // namespace fleetloc::cli
