#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/address.h"

namespace fleetloc::net {

struct HttpRequest {
  // `name` is in lower case. Empty if there is no such header.
  std::string Header(const std::string& name) const;

  std::string method;
  // Without the query.
  std::string path;
  // By name in lower case. A repeated one has its values joined by commas.
  std::map<std::string, std::string> headers;
  std::string body;
};

struct HttpResponse {
  // Sends text at once. Returns false once the reader is gone.
  using Write = absl::FunctionRef<bool(const std::string&)>;

  static HttpResponse Text(int status, const std::string& line);

  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  // If set, it writes the body instead, and keeps its thread meanwhile.
  std::function<void(Write)> stream;
};

// An HTTP/1.1 server that no client can hold up. Requests are read and replies are sent without a
// thread, within limits of size and time, and a full house drops the connection that has been
// longest without a request. Each connection serves one request.
class HttpServer {
 public:
  static constexpr uint32_t kMaxHeadBytes = 32 << 10;
  static constexpr uint64_t kMaxBodyBytes = 64 << 10;
  // For a request to arrive whole, and for any piece of a reply to leave.
  static constexpr std::chrono::seconds kTimeout{10};

  struct Config {
    Address address;
    // PEM files. With them it serves HTTPS.
    std::filesystem::path cert_file;
    std::filesystem::path key_file;
    int max_connections = 0;
    // For `respond`.
    int threads = 1;
    // Added to every reply.
    std::map<std::string, std::string> headers;
    // Optional. Sees a request before its body is read, and may refuse it. It must be quick.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
    std::function<HttpResponse(const HttpRequest&)> respond;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Config config);

  // Closes all connections, and waits for the calls of `respond`.
  ~HttpServer();

  int port() const;

 private:
  class Connection;
  struct Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetloc::net
