#include "server/app/commands.h"

#include <malloc.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/security/tls_credentials_options.h"
#include "proto/address.h"
#include "server/auth/certificate.h"
#include "server/base/log.h"
#include "server/rpc/health.h"
#include "server/rpc/server.h"

namespace fleetloc::server {
namespace {

// No secret is sent, and the certificate need not be for a loopback name, so it is not checked.
std::shared_ptr<grpc::ChannelCredentials> UncheckedTls() {
  grpc::experimental::TlsChannelCredentialsOptions options;
  options.set_verify_server_certs(false);
  options.set_check_call_host(false);
  options.set_certificate_verifier(std::make_shared<grpc::experimental::NoOpCertificateVerifier>());
  return grpc::experimental::TlsCredentials(options);
}

}  // namespace

absl::Status ServeUntilSignal(const Config& config) {
  // Left alone, glibc raises both once a flight recorder is freed, and each thread's heap then
  // keeps megabytes.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 10);
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(config));
  const std::string address =
      absl::StrCat(Address::Parse(config.listen)->host, ":", server->port());
  Log(LogLevel::kInfo, "serving",
      {{"address", address},
       {"tls", config.credentials.empty() ? "off" : "on"},
       {"store", config.redis.empty() ? config.state : "redis"},
       {"version", FLEETLOC_VERSION}});
  std::cout << "listening on " << address << '\n' << std::flush;

  const sigset_t signals = StopSignals();
  int signal = 0;
  sigwait(&signals, &signal);
  Log(LogLevel::kInfo, "draining");
  server.reset();
  Log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

absl::Status CheckHealth(const Config& config) {
  std::optional<Address> address = Address::Parse(config.listen);
  if (!address) return absl::InvalidArgumentError("--listen must be HOST:PORT");
  if (address->host == "0.0.0.0" || address->host == "[::]") address->host = "127.0.0.1";
  const std::string target = absl::StrCat(address->host, ":", address->port);
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  FLEETLOC_RETURN_IF_ERROR(CheckServing(grpc::CreateCustomChannel(
      target, config.credentials.empty() ? grpc::InsecureChannelCredentials() : UncheckedTls(),
      arguments)));
  std::cout << "serving\n";
  return absl::OkStatus();
}

absl::Status CreateCredentials(const std::string& folder, const std::vector<std::string>& hosts,
                               const std::vector<Caller>& callers) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder);
  FLEETLOC_RETURN_IF_ERROR(EnsureCertificate(folder, hosts));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<std::string> tokens, AddTokens(folder, callers));
  for (size_t i = 0; i < tokens.size(); ++i) {
    std::cout << tokens[i] << ' ' << RoleName(callers[i].role) << ' ' << callers[i].name << '\n';
  }
  if (std::cout.flush()) return absl::OkStatus();
  return absl::DataLossError("cannot print the new tokens; revoke them and create others");
}

absl::Status PrintTokenHolders(const std::string& folder) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Caller> callers, ListTokens(folder));
  for (const Caller& caller : callers) {
    std::cout << RoleName(caller.role) << ' ' << caller.name << '\n';
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::server
