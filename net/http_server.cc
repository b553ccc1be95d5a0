#include "net/http_server.h"

#include <unistd.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <future>
#include <list>
#include <sstream>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "net/listener.h"

namespace fleetloc::net {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Error = boost::system::error_code;

std::string HttpRequest::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpResponse HttpResponse::Text(int status, const std::string& line) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, line + "\n"};
}

struct HttpServer::Impl {
  explicit Impl(Config server_config) : config(std::move(server_config)), workers(config.threads) {}

  void Adopt(int socket);

  const Config config;
  std::optional<asio::ssl::context> tls;
  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> running{io.get_executor()};
  // The open ones, oldest first. It belongs to `thread`.
  std::list<std::shared_ptr<Connection>> connections;
  asio::thread_pool workers;
  std::jthread thread;
  std::unique_ptr<Listener> listener;
};

// All but Respond and WriteAndWait runs on the server's one thread for input and output.
class HttpServer::Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Impl& server) : server_(server), socket_(server.io), timer_(server.io) {
    if (server.tls) tls_.emplace(socket_, *server.tls);
    parser_.header_limit(kMaxHeadBytes);
    parser_.body_limit(kMaxBodyBytes);
  }

  void Start(int socket) {
    // The protocol matters only for looking addresses up.
    Error error;
    if (socket_.assign(asio::ip::tcp::v6(), socket, error)) close(socket);
    CloseAfter(kTimeout);
    if (!tls_) return ReadHead();
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&Connection::ReadHead));
  }

  void Close() {
    Error ignored;
    std::ignore = socket_.close(ignored);
    timer_.cancel();
    server_.connections.remove(shared_from_this());
  }

  bool is_being_served() const { return is_being_served_; }

 private:
  // One type for all operations, which keeps Asio's templates few.
  struct Handler {
    void operator()(const Error& error, size_t bytes = 0) const { run(error, bytes); }
    std::function<void(const Error&, size_t)> run;
  };

  Handler Then(void (Connection::*step)()) {
    return {[self = shared_from_this(), step](const Error& error, size_t /*bytes*/) {
      error ? self->OnBadRequest(error) : ((*self).*step)();
    }};
  }

  void OnStream(const auto& operation) { tls_ ? operation(*tls_) : operation(socket_); }

  void CloseAfter(std::chrono::seconds time) {
    timer_.expires_after(time);
    timer_.async_wait(Handler{[self = shared_from_this()](const Error& error, size_t /*bytes*/) {
      if (!error) self->Close();
    }});
  }

  void ReadHead() {
    OnStream([this](auto& stream) {
      http::async_read_header(stream, input_, parser_, Then(&Connection::OnHead));
    });
  }

  void OnHead() {
    const auto& head = parser_.get();
    request_.method = std::string(head.method_string());
    request_.path = std::string(head.target().substr(0, head.target().find('?')));
    for (const auto& field : head) {
      const auto [entry, is_new] =
          request_.headers.try_emplace(absl::AsciiStrToLower(std::string(field.name_string())));
      absl::StrAppend(&entry->second, is_new ? "" : ",", std::string(field.value()));
    }
    if (const auto& screen = server_.config.screen) {
      if (const std::optional<HttpResponse> refusal = screen(request_)) return Send(*refusal);
    }
    OnStream([this](auto& stream) {
      http::async_read(stream, input_, parser_, Then(&Connection::OnRequest));
    });
  }

  void OnBadRequest(const Error& error) {
    const auto too_large = [this](int status, const char* part, uint64_t limit) {
      Send(HttpResponse::Text(
          status, absl::StrCat("the ", part, " is over the limit of ", limit, " bytes")));
    };
    if (error == http::error::header_limit) return too_large(431, "head", kMaxHeadBytes);
    if (error == http::error::body_limit) return too_large(413, "body", kMaxBodyBytes);
    const bool is_malformed = error.category() == Error(http::error::bad_method).category() &&
                              error != http::error::end_of_stream;
    is_malformed ? Send(HttpResponse::Text(400, error.message())) : Close();
  }

  void OnRequest() {
    timer_.cancel();
    is_being_served_ = true;
    request_.body = std::move(parser_.get().body());
    asio::post(server_.workers, [self = shared_from_this()] { self->Respond(); });
  }

  void Respond() {
    HttpResponse response = server_.config.respond(request_);
    if (!response.stream) {
      return asio::post(server_.io, [self = shared_from_this(), response = std::move(response)] {
        self->Send(response);
      });
    }
    const auto write_chunk = [this](const std::string& text) {
      return WriteAndWait(absl::StrCat(absl::Hex(text.size()), "\r\n", text, "\r\n"));
    };
    if (WriteAndWait(HeadOf(response))) {
      response.stream([&](const std::string& text) { return text.empty() || write_chunk(text); });
      write_chunk("");
    }
    asio::post(server_.io, [self = shared_from_this()] { self->Linger(); });
  }

  std::string HeadOf(const HttpResponse& response) const {
    http::response<http::empty_body> head(static_cast<http::status>(response.status), 11);
    for (const auto* headers : {&server_.config.headers, &response.headers}) {
      for (const auto& [name, value] : *headers) head.set(name, value);
    }
    // An idle connection would take a place, and the unread body of a refused request would be
    // taken for the next request.
    head.keep_alive(false);
    response.stream ? head.chunked(true) : head.content_length(response.body.size());
    std::ostringstream text;
    text << head.base();
    return std::move(text).str();
  }

  void Send(const HttpResponse& response) {
    Write(absl::StrCat(HeadOf(response), request_.method == "HEAD" ? "" : response.body),
          [self = shared_from_this()](bool /*sent*/) { self->Linger(); });
  }

  bool WriteAndWait(std::string text) {
    const auto sent = std::make_shared<std::promise<bool>>();
    asio::post(server_.io, [self = shared_from_this(), text = std::move(text), sent]() mutable {
      self->Write(std::move(text), [sent](bool all) { sent->set_value(all); });
    });
    return sent->get_future().get();
  }

  void Write(std::string text, std::function<void(bool)> done) {
    output_ = std::move(text);
    WriteFrom(0, std::move(done));
  }

  void WriteFrom(size_t sent, std::function<void(bool)> done) {
    timer_.cancel();
    if (sent == output_.size()) return done(true);
    CloseAfter(kTimeout);
    const Handler go_on{[self = shared_from_this(), sent, done = std::move(done)](
                            const Error& error, size_t bytes) {
      error ? done(false) : self->WriteFrom(sent + bytes, done);
    }};
    OnStream([&](auto& stream) { stream.async_write_some(asio::buffer(output_) + sent, go_on); });
  }

  // Closing with unread input would reset the connection, and the reply could be lost.
  void Linger() {
    is_being_served_ = false;
    output_ = std::string(4096, '\0');
    Error ignored;
    std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
    CloseAfter(std::chrono::seconds(1));
    Discard();
  }

  void Discard() {
    socket_.async_read_some(asio::buffer(output_),
                            Handler{[self = shared_from_this()](const Error& error, size_t) {
                              error ? self->Close() : self->Discard();
                            }});
  }

  Impl& server_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  asio::steady_timer timer_;
  boost::beast::flat_buffer input_{kMaxHeadBytes + kMaxBodyBytes};
  http::request_parser<http::string_body> parser_;
  HttpRequest request_;
  std::string output_;
  bool is_being_served_ = false;
};

void HttpServer::Impl::Adopt(int socket) {
  if (std::ssize(connections) >= config.max_connections) {
    const auto idle = std::ranges::find(connections, false, &Connection::is_being_served);
    if (idle == connections.end()) {
      close(socket);
      return;
    }
    std::shared_ptr(*idle)->Close();
  }
  connections.emplace_back(std::make_shared<Connection>(*this))->Start(socket);
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Config config) {
  auto impl = std::make_unique<Impl>(std::move(config));
  if (const Config& files = impl->config; !files.cert_file.empty()) {
    try {
      asio::ssl::context& tls = impl->tls.emplace(asio::ssl::context::tls_server);
      SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
      tls.use_certificate_chain_file(files.cert_file);
      tls.use_private_key_file(files.key_file, asio::ssl::context::pem);
    } catch (const boost::system::system_error&) {
      return absl::InvalidArgumentError(absl::StrCat("cannot read ", files.cert_file.string(),
                                                     " and ", files.key_file.string(),
                                                     " as a PEM certificate and its key"));
    }
  }
  FLEETLOC_ASSIGN_OR_RETURN(impl->listener, Listener::Bind(impl->config.address));
  impl->thread = std::jthread([&io = impl->io] { io.run(); });
  impl->listener->Start([server = impl.get()](int socket, const std::string& /*peer*/) {
    // One at a time, so that a flood cannot take descriptors past the limit.
    const auto adopted = std::make_shared<std::promise<void>>();
    asio::post(server->io, [server, socket, adopted] {
      server->Adopt(socket);
      adopted->set_value();
    });
    adopted->get_future().wait();
  });
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(impl)));
}

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

HttpServer::~HttpServer() {
  impl_->listener.reset();
  asio::post(impl_->io, [&connections = impl_->connections] {
    while (!connections.empty()) std::shared_ptr(connections.front())->Close();
  });
  impl_->workers.join();
  impl_->running.reset();
}

int HttpServer::port() const { return impl_->listener->port(); }

}  // namespace fleetloc::net
