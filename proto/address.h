#pragma once

#include <arpa/inet.h>

#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace fleetloc {

// A server's HOST:PORT. An IPv6 host keeps its brackets.
struct Address {
  static std::optional<Address> Parse(const std::string& text) {
    const size_t colon = text.rfind(':');
    int port = 0;
    if (colon == std::string::npos || colon == 0 || absl::StrContains(text, '/') ||
        !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > 65535) {
      return std::nullopt;
    }
    return Address{text.substr(0, colon), port};
  }

  // Only there may traffic go without TLS by default.
  bool IsLoopback() const {
    in_addr ip{};
    return host == "localhost" || host == "[::1]" ||
           (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == 127);
  }

  std::string host;
  int port = 0;
};

}  // namespace fleetloc
