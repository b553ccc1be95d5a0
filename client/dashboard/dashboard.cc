#include "client/dashboard/dashboard.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/dashboard/api.h"
#include "client/dashboard/gate.h"
#include "client/web/assets.h"
#include "core/base/status_macros.h"
#include "net/http_server.h"
#include "net/listener.h"
#include "proto/address.h"

namespace fleetloc::dashboard {
namespace {

// Each viewer holds a thread. These are for everything else, so a full house still answers.
constexpr int kSpareThreads = 16;
constexpr int kSpareConnections = 512;

using net::HttpRequest;
using net::HttpResponse;

HttpResponse ServeAsset(const HttpRequest& request) {
  static const std::map<std::string, std::string> types = {
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string path = request.path == "/" ? "/live/index.html" : request.path;
  for (const web::Asset& asset : web::Assets()) {
    if (path != absl::StrCat("/", asset.path)) continue;
    return {.headers = {{"Content-Type", types.at(std::filesystem::path(path).extension())}},
            .body = std::string(asset.text)};
  }
  return HttpResponse::Text(404, "the dashboard has no such file");
}

}  // namespace

class Dashboard::Impl {
 public:
  Impl(const client::Client& client, const Config& config, bool on_loopback)
      : api_(client,
             {// A name of its own means that a proxy brings others in.
              .demand_tokens = !config.insecure && !(on_loopback && config.hosts.empty()),
              .max_viewers = config.max_viewers,
              .playground = config.playground}),
        gate_(config.hosts, /*any_address=*/!on_loopback) {}

  ~Impl() { api_.Stop(); }

  absl::Status Listen(const Address& listener, const Config& config) {
    FLEETLOC_ASSIGN_OR_RETURN(
        http_, net::HttpServer::Start(
                   {.address = listener,
                    .cert_file = config.cert_file,
                    .key_file = config.key_file,
                    .max_connections = std::min(config.max_viewers + kSpareConnections,
                                                net::DescriptorLimit() / 2),
                    .threads = config.max_viewers + kSpareThreads,
                    .headers = {{"Content-Security-Policy",
                                 "default-src 'self'; base-uri 'none'; form-action 'none'; "
                                 "frame-ancestors 'none'"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Referrer-Policy", "same-origin"},
                                {"Cache-Control", "no-store"}},
                    .screen = [this](const HttpRequest& request) { return gate_.Check(request); },
                    .respond = [this](const HttpRequest& request) { return Respond(request); }}));
    url = absl::StrCat(config.cert_file.empty() ? "http" : "https", "://", listener.host, ":",
                       http_->port());
    return absl::OkStatus();
  }

  std::string url;

 private:
  HttpResponse Respond(const HttpRequest& request) {
    if (request.method != "POST") return ServeAsset(request);
    absl::string_view method = request.path;
    if (!absl::ConsumePrefix(&method, "/api/")) {
      return HttpResponse::Text(404, "the dashboard's calls are under /api/");
    }
    const std::string token(absl::StripPrefix(request.Header("authorization"), "Bearer "));
    if (method == "Watch") {
      // The second header asks a proxy not to hold events back.
      return {.headers = {{"Content-Type", "application/x-ndjson"}, {"X-Accel-Buffering", "no"}},
              .stream = [this, token, body = request.body](HttpResponse::Write write) {
                api_.Watch(token, body, write);
              }};
    }
    absl::StatusOr<std::string> reply = api_.Call(std::string(method), token, request.body);
    if (reply.ok()) {
      return {.headers = {{"Content-Type", "application/json"}}, .body = *std::move(reply)};
    }
    // As in gRPC-Web, a call's failure is no failure of HTTP.
    return {.headers = {{"Content-Type", "text/plain; charset=utf-8"},
                        {"Fleetloc-Error", absl::StatusCodeToString(reply.status().code())}},
            .body = std::string(reply.status().message())};
  }

  Api api_;
  const Gate gate_;
  std::unique_ptr<net::HttpServer> http_;
};

absl::StatusOr<std::unique_ptr<Dashboard>> Dashboard::Start(const client::Client& client,
                                                            const Config& config) {
  const std::optional<Address> listener = Address::Parse(config.listen);
  if (!listener) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--listen is '", config.listen, "'; it must be HOST:PORT, as in 127.0.0.1:8080"));
  }
  if (config.cert_file.empty() != config.key_file.empty()) {
    return absl::InvalidArgumentError("--cert-file and --key-file go together");
  }
  const bool on_loopback = listener->IsLoopback();
  const bool https = !config.cert_file.empty();
  if (!on_loopback && !https && !config.insecure) {
    return absl::FailedPreconditionError(
        absl::StrCat(config.listen,
                     " is not on loopback, so viewers' tokens would cross the network in the "
                     "clear; give --cert-file and --key-file, or --insecure-page"));
  }
  auto impl = std::make_unique<Impl>(client, config, on_loopback);
  FLEETLOC_RETURN_IF_ERROR(impl->Listen(*listener, config));
  return std::unique_ptr<Dashboard>(new Dashboard(std::move(impl)));
}

Dashboard::Dashboard(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Dashboard::~Dashboard() = default;

const std::string& Dashboard::url() const { return impl_->url; }

}  // namespace fleetloc::dashboard
