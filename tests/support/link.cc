#include "tests/support/link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <vector>

namespace fleetloc::test {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// If the server is down, the first read fails, which closes the robot's end too.
int Dial(int port) {
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address = Loopback(port);
  if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    shutdown(descriptor, SHUT_RDWR);
  }
  return descriptor;
}

}  // namespace

Link::Link(const std::string& server) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  const int server_port = std::stoi(server.substr(server.rfind(':') + 1));
  thread_ = std::jthread([=, this](const std::stop_token& stop) { Relay(stop, server_port); });
}

Link::~Link() {
  thread_ = {};
  close(listener_);
}

void Link::Relay(const std::stop_token& stop, int server_port) {
  // The listener and a spare slot come first, then the two ends of each connection: those of index
  // i and i ^ 1.
  std::vector<pollfd> ends = {{listener_, POLLIN}, {-1}};
  std::vector<bool> mute = {false};
  std::array<char, 1 << 16> bytes;
  while (!stop.stop_requested()) {
    if (poll(ends.data(), ends.size(), /*timeout=*/20) <= 0) continue;
    for (size_t i = 2; i < ends.size(); ++i) {
      if (ends[i].revents == 0) continue;
      const ssize_t size = read(ends[i].fd, bytes.data(), bytes.size());
      if (cut_) mute[i / 2] = true;
      if (size > 0 && !mute[i / 2]) send(ends[i ^ 1].fd, bytes.data(), size, MSG_NOSIGNAL);
      if (size > 0) continue;
      if (!mute[i / 2]) shutdown(ends[i ^ 1].fd, SHUT_RDWR);
      close(ends[i].fd);
      ends[i].fd = -1;
    }
    if (ends[0].revents == 0) continue;
    for (const int descriptor : {accept(listener_, nullptr, nullptr), Dial(server_port)}) {
      const int on = 1;
      setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      ends.push_back({descriptor, POLLIN});
    }
    mute.push_back(false);
  }
  for (size_t i = 2; i < ends.size(); ++i) close(ends[i].fd);
}

}  // namespace fleetloc::test
