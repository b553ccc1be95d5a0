#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/web/page.pb.h"
#include "google/protobuf/util/json_util.h"
#include "httplib.h"
#include "tests/support/process.h"
#include "tests/support/socket.h"

namespace fleetloc::test {

template <typename Message>
Message FromJson(const std::string& json) {
  Message message;
  if (!google::protobuf::util::JsonStringToMessage(json, &message).ok()) {
    throw std::runtime_error("not the expected message: " + json);
  }
  return message;
}

// A real `fleetloc dashboard` on a free loopback port, and a page's way of calling it.
class DashboardProcess {
 public:
  struct Reply {
    // Empty on success.
    std::string error;
    std::string body;
  };

  explicit DashboardProcess(std::vector<std::string> flags)
      : process_([&] {
          flags.insert(flags.begin(), {Program("fleetloc"), "dashboard", "--listen=127.0.0.1:0"});
          return flags;
        }()) {
    const std::string page = process_.AwaitLine("serving ");
    url_ = page.substr(0, page.rfind('/'));
  }

  Process& process() { return process_; }
  const std::string& url() const { return url_; }
  int port() const { return PortOf(url_); }

  httplib::Client Http() const {
    httplib::Client http(url_);
    http.set_read_timeout(120);
    return http;
  }

  Reply Call(const std::string& method, const std::string& body = "{}",
             const std::string& token = "") const {
    const httplib::Result result = Http().Post(
        "/api/" + method, {{"Authorization", "Bearer " + token}}, body, "application/json");
    if (!result || result->status != 200) throw std::runtime_error("no answer to " + method);
    return {result->get_header_value("Fleetloc-Error"), result->body};
  }

  // Reads a feed until it ends or `on_event` returns false.
  void Watch(const std::string& body,
             const std::function<bool(const web::WatchEvent&)>& on_event) const {
    httplib::Request request;
    request.method = "POST";
    request.path = "/api/Watch";
    request.set_header("Content-Type", "application/json");
    request.body = body;
    std::string line;
    request.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
      for (const char letter : std::string_view(data, size)) {
        if (letter != '\n') {
          line += letter;
        } else if (!line.empty() && !on_event(FromJson<web::WatchEvent>(std::exchange(line, "")))) {
          return false;
        }
      }
      return true;
    };
    Http().send(request);
  }

  web::WatchEvent FirstEvent() const {
    web::WatchEvent first;
    Watch("{}", [&](const web::WatchEvent& event) {
      first = event;
      return false;
    });
    return first;
  }

 private:
  Process process_;
  std::string url_;
};

}  // namespace fleetloc::test
