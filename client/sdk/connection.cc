#include "client/sdk/connection.h"

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "proto/address.h"

namespace fleetloc::client {
namespace {

grpc::ChannelArguments RobotLinkArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3000);
  // A watcher sends no data, and must go on pinging all the same.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // Despite its name, the time that one attempt may take. A longer one would wait out TCP's own
  // doubling delays on a link that drops packets.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // Client retries by itself, since it knows which calls are safe to repeat.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // The belief of a large filter exceeds the default of 4 MB.
  arguments.SetMaxReceiveMessageSize(256 << 20);
  return arguments;
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const Connection& connection) {
  const std::string& address = connection.address;
  const std::optional<Address> parsed = Address::Parse(address);
  if (!parsed || parsed->port == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the server's address is '", address, "'; it must be HOST:PORT, as in 127.0.0.1:50051"));
  }
  const bool has_ca = !connection.ca_pem.empty();
  if (has_ca && !absl::StrContains(connection.ca_pem, "-----BEGIN CERTIFICATE-----")) {
    return absl::InvalidArgumentError("the certificate to trust is not in PEM form");
  }
  if (has_ca && connection.insecure) {
    return absl::InvalidArgumentError("an insecure connection cannot check a certificate");
  }

  const bool loopback = parsed->IsLoopback();
  grpc::ChannelArguments arguments = RobotLinkArguments();
  // gRPC would send even loopback traffic, which is not encrypted, through $http_proxy.
  if (loopback) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const bool tls = has_ca || !(loopback || connection.insecure);
  return grpc::CreateCustomChannel("dns:///" + address,
                                   tls ? grpc::SslCredentials({.pem_root_certs = connection.ca_pem})
                                       : grpc::InsecureChannelCredentials(),
                                   arguments);
}

}  // namespace fleetloc::client
