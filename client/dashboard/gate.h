#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/http_server.h"

namespace fleetloc::dashboard {

// Decides from its head alone whether a request is served, so that a web site which the operator
// happens to visit can neither act nor read through the dashboard.
class Gate {
 public:
  // `names` are accepted as Host besides loopback, and with `any_address` every IP address too.
  Gate(std::vector<std::string> names, bool any_address);

  // Returns the refusal, if there is one.
  std::optional<net::HttpResponse> Check(const net::HttpRequest& request) const;

 private:
  bool IsOurs(const std::string& host) const;

  std::vector<std::string> names_;
  bool any_address_;
};

}  // namespace fleetloc::dashboard
