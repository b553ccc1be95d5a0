#include "tests/support/socket.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace fleetloc::test {

Socket::Socket(int port) : descriptor_(socket(AF_INET, SOCK_STREAM, 0)) {
  const sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error(errno, std::generic_category(), "connect");
  }
}

Socket::~Socket() { close(descriptor_); }

bool Socket::Send(const std::string& bytes) const {
  return send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string Socket::ReadAll() const {
  std::string all;
  for (char letter = 0; read(descriptor_, &letter, 1) == 1;) all += letter;
  return all;
}

std::list<Socket> SilentConnections(int port, int count) {
  std::list<Socket> connections;
  for (int i = 0; i < count; ++i) connections.emplace_back(port);
  return connections;
}

int PortOf(const std::string& address) { return std::stoi(address.substr(address.rfind(':') + 1)); }

}  // namespace fleetloc::test
