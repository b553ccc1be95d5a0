#include "client/dashboard/gate.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "httplib.h"
#include "proto/address.h"

namespace fleetloc::dashboard {
namespace {

// The page's longest request, with every option set, is 2 kB.
constexpr uint64_t kMaxBodyBytes = 64 << 10;

std::string BareHost(const std::string& authority) {
  return absl::AsciiStrToLower(
      authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':')));
}

// No DNS record is behind an address, so nobody can point one at the dashboard.
bool IsAddress(const std::string& host) {
  return host.starts_with('[') ||
         (!host.empty() && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::optional<Refusal> CheckBody(const httplib::Request& request) {
  // A form on another site cannot send this type, and a script there must ask first.
  if (!absl::StartsWith(request.get_header_value("Content-Type"), "application/json")) {
    return Refusal{415, "the Content-Type must be application/json"};
  }
  // cpp-httplib puts no limit on a body that is chunked, compressed or of unstated length.
  uint64_t length = 0;
  if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
      !absl::SimpleAtoi(request.get_header_value("Content-Length"), &length)) {
    return Refusal{411, "the body must have a Content-Length and no encoding"};
  }
  if (length > kMaxBodyBytes) {
    return Refusal{413, absl::StrCat("the body is over the limit of ", kMaxBodyBytes, " bytes")};
  }
  return std::nullopt;
}

}  // namespace

Gate::Gate(std::vector<std::string> names, bool any_address)
    : names_(std::move(names)), any_address_(any_address) {
  std::ranges::transform(names_, names_.begin(), BareHost);
}

bool Gate::IsOurs(const std::string& host) const {
  return Address{host}.IsLoopback() || (any_address_ && IsAddress(host)) ||
         std::ranges::find(names_, host) != names_.end();
}

std::optional<Refusal> Gate::Check(const httplib::Request& request) const {
  // The port is left open, since a tunnel or a container may change it.
  const std::string authority = request.get_header_value("Host");
  if (!IsOurs(BareHost(authority))) {
    return Refusal{403, "the dashboard does not answer to this name; allow it with --host"};
  }
  const std::string origin = request.get_header_value("Origin");
  if (request.has_header("Origin") && origin != "http://" + authority &&
      origin != "https://" + authority) {
    return Refusal{403, "requests from another origin are refused"};
  }
  if (request.method == "POST") return CheckBody(request);
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  return Refusal{405, "the method must be GET, HEAD or POST"};
}

}  // namespace fleetloc::dashboard
