#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "proto/address.h"

namespace fleetloc::net {

// Accepts TCP connections on a thread of its own. It outlasts any shortage of descriptors.
class Listener {
 public:
  // Takes over the descriptor, which does not block. `peer` is HOST:PORT without brackets or a
  // scope, and with IPv4 addresses in their own form.
  using OnConnection = std::function<void(int socket, const std::string& peer)>;

  // Binds every address of the host. With port 0 it takes a free one. [::] includes IPv4.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Address& address);

  ~Listener();

  void Start(OnConnection on_connection);
  int port() const;

 private:
  struct Impl;
  explicit Listener(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

// How many descriptors the process may have open.
int DescriptorLimit();

}  // namespace fleetloc::net
