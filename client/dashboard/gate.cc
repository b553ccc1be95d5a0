#include "client/dashboard/gate.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/address.h"

namespace fleetloc::dashboard {
namespace {

using net::HttpResponse;

std::string BareHost(const std::string& authority) {
  return absl::AsciiStrToLower(
      authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':')));
}

// No DNS record is behind an address, so nobody can point one at the dashboard.
bool IsAddress(const std::string& host) {
  return host.starts_with('[') ||
         (!host.empty() && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::optional<HttpResponse> CheckBody(const net::HttpRequest& request) {
  // A form on another site cannot send this type, and a script there must ask first.
  if (!absl::StartsWith(request.Header("content-type"), "application/json")) {
    return HttpResponse::Text(415, "the Content-Type must be application/json");
  }
  if (request.headers.contains("transfer-encoding") ||
      request.headers.contains("content-encoding") || !request.headers.contains("content-length")) {
    return HttpResponse::Text(411, "the body must have a Content-Length and no encoding");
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

std::optional<HttpResponse> Gate::Check(const net::HttpRequest& request) const {
  // The port is left open, since a tunnel or a container may change it.
  const std::string authority = request.Header("host");
  if (!IsOurs(BareHost(authority))) {
    return HttpResponse::Text(403,
                              "the dashboard does not answer to this name; allow it with --host");
  }
  const std::string origin = request.Header("origin");
  if (request.headers.contains("origin") && origin != "http://" + authority &&
      origin != "https://" + authority) {
    return HttpResponse::Text(403, "requests from another origin are refused");
  }
  if (request.method == "POST") return CheckBody(request);
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  return HttpResponse::Text(405, "the method must be GET, HEAD or POST");
}

}  // namespace fleetloc::dashboard
