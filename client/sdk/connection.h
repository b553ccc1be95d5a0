#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace fleetloc::client {

// Where a server is and how to reach it. TLS is used unless the address is on loopback and there is
// no `ca_pem`, or `insecure` is set.
struct Connection {
  // HOST:PORT.
  std::string address = "127.0.0.1:50051";
  // The certificate to trust, as PEM text. Empty: the system's authorities.
  std::string ca_pem;
  // A bearer token.
  std::string token;
  // Sends everything, the token too, in the clear.
  bool insecure = false;
};

// A connection of its own, which is made by the first call. It notices a dead link within 4 s and
// is back about a second after the link is.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const Connection& connection);

}  // namespace fleetloc::client
