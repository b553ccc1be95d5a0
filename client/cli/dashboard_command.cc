#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/server_flags.h"
#include "client/dashboard/dashboard.h"
#include "client/formats/io/input.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

struct DashboardFlags {
  dashboard::Config config;
  client::Connection connection = {.address = ""};
  std::filesystem::path ca_file;
};

// ServerFlags would ask for a token, and the dashboard has none: viewers bring their own.
absl::StatusOr<Service> OpenForDashboard(const DashboardFlags& flags) {
  client::Connection connection = flags.connection;
  if (connection.address.empty() && flags.config.playground) {
    FLEETLOC_ASSIGN_OR_RETURN(auto server, server::Server::Start());
    const client::Client client(server->InProcessChannel());
    return Service{std::move(server), client};
  }
  if (connection.address.empty()) {
    const char* address = std::getenv("FLEETLOC_SERVER");
    connection.address = address != nullptr ? address : client::Connection().address;
  }
  if (!flags.ca_file.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(connection.ca_pem,
                              formats::ReadFile(flags.ca_file, /*max_bytes=*/16 << 20));
  }
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, client::Client::Connect(connection));
  return Service{nullptr, client};
}

absl::Status RunDashboard(const DashboardFlags& flags) {
  Interrupted();
  FLEETLOC_ASSIGN_OR_RETURN(const Service service, OpenForDashboard(flags));
  FLEETLOC_ASSIGN_OR_RETURN(const auto page,
                            dashboard::Dashboard::Start(service.client, flags.config));
  std::cout << "serving " << page->url() << (flags.config.playground ? "/#playground" : "/") << '\n'
            << std::flush;
  WaitForInterrupt();
  return absl::OkStatus();
}

}  // namespace

void AddDashboardCommand(Command parent) {
  auto flags = std::make_shared<DashboardFlags>();
  dashboard::Config& config = flags->config;
  const Command command =
      parent.Subcommand("dashboard", "Serves a live web page of the fleet, or a playground.",
                        "fleetloc dashboard --server 127.0.0.1:50051\n"
                        "fleetloc dashboard --playground");
  command.Switch("--playground", config.playground,
                 "Adds simulated robots to drive, kidnap and tune.");
  command.Option("--server", "ADDRESS", flags->connection.address,
                 "The server's HOST:PORT. Default: $FLEETLOC_SERVER or 127.0.0.1:50051; with "
                 "--playground, a server inside this process.");
  command.Option("--ca-file", "FILE", flags->ca_file, "The certificate to trust the server by.")
      .FromEnvironment("FLEETLOC_CA_FILE");
  command.Switch("--insecure", flags->connection.insecure,
                 "Connects to the server without TLS, even off loopback.");
  command.Option("--listen", "ADDRESS", config.listen, "Where to serve the page, as HOST:PORT.");
  command.Option("--host", "NAME", config.hosts,
                 "A DNS name that viewers reach the page by. May be repeated.");
  command.Option("--cert-file", "FILE", config.cert_file,
                 "The page's certificate, which HTTPS needs, and so every listener off loopback.");
  command.Option("--key-file", "FILE", config.key_file, "The certificate's private key.");
  command.Switch("--insecure-page", config.insecure,
                 "Lets other machines in without HTTPS, and to a server without tokens.");
  command.Option("--max-viewers", "N", config.max_viewers, "Pages that may watch at once.")
      .Between(1, 256);
  command.Runs([flags] { return RunDashboard(*flags); });
}

}  // namespace fleetloc::cli
