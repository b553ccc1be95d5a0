#include "client/dashboard/dashboard.h"

#include <sys/socket.h>

#include <cerrno>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/dashboard/api.h"
#include "client/dashboard/gate.h"
#include "client/web/assets.h"
#include "core/base/status_macros.h"
#include "httplib.h"
#include "proto/address.h"

namespace fleetloc::dashboard {
namespace {

// Each viewer holds a thread. These are for everything else, so a full house still answers.
constexpr int kSpareThreads = 16;

constexpr char kPlainText[] = "text/plain; charset=utf-8";

absl::StatusOr<std::unique_ptr<httplib::Server>> NewHttpServer(const Config& config) {
  if (config.cert_file.empty() != config.key_file.empty()) {
    return absl::InvalidArgumentError("--cert-file and --key-file go together");
  }
  if (config.cert_file.empty()) return std::make_unique<httplib::Server>();
  auto https =
      std::make_unique<httplib::SSLServer>(config.cert_file.c_str(), config.key_file.c_str());
  if (https->is_valid()) return https;
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", config.cert_file.string(), " and ",
                                                 config.key_file.string(),
                                                 " as a PEM certificate and its key"));
}

void ServeAsset(const httplib::Request& request, httplib::Response& response) {
  static const std::map<std::string, std::string> types = {
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  const std::string path = request.path == "/" ? "live/index.html" : request.path.substr(1);
  for (const web::Asset& asset : web::Assets()) {
    if (path != asset.path) continue;
    response.set_content(asset.text, types.at(std::filesystem::path(path).extension()));
    return;
  }
  response.status = 404;
  response.set_content("the dashboard has no such file\n", kPlainText);
}

std::string TokenOf(const httplib::Request& request) {
  return std::string(absl::StripPrefix(request.get_header_value("Authorization"), "Bearer "));
}

}  // namespace

class Dashboard::Impl {
 public:
  Impl(const client::Client& client, const Config& config, bool on_loopback,
       std::unique_ptr<httplib::Server> http)
      : api_(client,
             {// A name of its own means that a proxy brings others in.
              .demand_tokens = !config.insecure && !(on_loopback && config.hosts.empty()),
              .max_viewers = config.max_viewers,
              .playground = config.playground}),
        gate_(config.hosts, /*any_address=*/!on_loopback),
        http_(std::move(http)) {
    Configure(config.max_viewers + kSpareThreads);
    Route();
  }

  ~Impl() {
    api_.Stop();
    http_->stop();
  }

  absl::Status Listen(const Address& listener, const std::string& scheme) {
    const std::string host(absl::StripSuffix(absl::StripPrefix(listener.host, "["), "]"));
    // The reason for a name that does not resolve, which sets no errno.
    errno = EADDRNOTAVAIL;
    int port = listener.port;
    if (port == 0) {
      port = http_->bind_to_any_port(host);
    } else if (!http_->bind_to_port(host, port)) {
      port = -1;
    }
    if (port < 0) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", listener.host, ":",
                                                 listener.port, ": ",
                                                 std::generic_category().message(errno)));
    }
    // The library's backlog of five would drop connections while a page loads.
    listen(socket_, SOMAXCONN);
    url = absl::StrCat(scheme, "://", listener.host, ":", port);
    thread_ = std::jthread([this] { http_->listen_after_bind(); });
    // Before this, the library would ignore a stop.
    while (!http_->is_running()) std::this_thread::yield();
    return absl::OkStatus();
  }

  std::string url;

 private:
  void Configure(int threads) {
    http_->new_task_queue = [threads] { return new httplib::ThreadPool(threads); };
    // The default would let a second dashboard share the port without a word.
    http_->set_socket_options([this](int socket) {
      socket_ = socket;
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http_->set_tcp_nodelay(true);
    // One request for each connection. An idle one would hold a thread, and the unread body of a
    // refused request would be taken for the next request, with whatever Origin it claims.
    http_->set_keep_alive_max_count(1).set_keep_alive_timeout(2);
    http_->set_default_headers({{"Content-Security-Policy",
                                 "default-src 'self'; base-uri 'none'; form-action 'none'; "
                                 "frame-ancestors 'none'"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Referrer-Policy", "same-origin"},
                                {"Cache-Control", "no-store"}});
  }

  void Route() {
    http_->set_pre_routing_handler([this](const auto& request, httplib::Response& response) {
      // The library offers no other way to switch off ranges and compression. Its Brotli takes
      // seconds for a large map.
      auto& adjusted = const_cast<httplib::Request&>(request);
      adjusted.ranges.clear();
      adjusted.headers.erase("Accept-Encoding");

      const std::optional<Refusal> refusal = gate_.Check(request);
      if (!refusal) return httplib::Server::HandlerResponse::Unhandled;
      response.status = refusal->http_status;
      response.set_content(refusal->reason + "\n", kPlainText);
      return httplib::Server::HandlerResponse::Handled;
    });
    http_->Get("/.{0,100}", ServeAsset);
    http_->Post("/api/Watch", [this](const httplib::Request& request, httplib::Response& response) {
      // Asks a proxy not to hold events back.
      response.set_header("X-Accel-Buffering", "no");
      response.set_chunked_content_provider(
          "application/x-ndjson", [this, &request](size_t /*offset*/, httplib::DataSink& sink) {
            api_.Watch(TokenOf(request), request.body, [&](const std::string& text) {
              return sink.write(text.data(), text.size());
            });
            sink.done();
            return true;
          });
    });
    // As in gRPC-Web, a call's failure is no failure of HTTP.
    http_->Post(
        R"(/api/(\w{1,40}))", [this](const httplib::Request& request, httplib::Response& response) {
          const absl::StatusOr<std::string> reply =
              api_.Call(request.matches[1], TokenOf(request), request.body);
          if (reply.ok()) return response.set_content(*reply, "application/json");
          response.set_header("Fleetloc-Error", absl::StatusCodeToString(reply.status().code()));
          response.set_content(std::string(reply.status().message()), kPlainText);
        });
  }

  Api api_;
  const Gate gate_;
  const std::unique_ptr<httplib::Server> http_;
  int socket_ = -1;
  std::jthread thread_;
};

absl::StatusOr<std::unique_ptr<Dashboard>> Dashboard::Start(const client::Client& client,
                                                            const Config& config) {
  const std::optional<Address> listener = Address::Parse(config.listen);
  if (!listener) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--listen is '", config.listen, "'; it must be HOST:PORT, as in 127.0.0.1:8080"));
  }
  FLEETLOC_ASSIGN_OR_RETURN(auto http, NewHttpServer(config));
  const bool on_loopback = listener->IsLoopback();
  const bool https = !config.cert_file.empty();
  if (!on_loopback && !https && !config.insecure) {
    return absl::FailedPreconditionError(
        absl::StrCat(config.listen,
                     " is not on loopback, so viewers' tokens would cross the network in the "
                     "clear; give --cert-file and --key-file, or --insecure-page"));
  }
  auto impl = std::make_unique<Impl>(client, config, on_loopback, std::move(http));
  FLEETLOC_RETURN_IF_ERROR(impl->Listen(*listener, https ? "https" : "http"));
  return std::unique_ptr<Dashboard>(new Dashboard(std::move(impl)));
}

Dashboard::Dashboard(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Dashboard::~Dashboard() = default;

const std::string& Dashboard::url() const { return impl_->url; }

}  // namespace fleetloc::dashboard
