#pragma once

#include <optional>
#include <string>
#include <vector>

namespace httplib {
struct Request;
}

namespace fleetloc::dashboard {

struct Refusal {
  int http_status;
  std::string reason;
};

// Decides from its head alone whether a request is served, so that a web site which the operator
// happens to visit can neither act nor read through the dashboard.
class Gate {
 public:
  // `names` are accepted as Host besides loopback, and with `any_address` every IP address too.
  Gate(std::vector<std::string> names, bool any_address);

  std::optional<Refusal> Check(const httplib::Request& request) const;

 private:
  bool IsOurs(const std::string& host) const;

  std::vector<std::string> names_;
  bool any_address_;
};

}  // namespace fleetloc::dashboard
