#pragma once

#include <list>
#include <string>

namespace fleetloc::test {

// A plain TCP connection to a port on loopback, for callers that do not play by the rules.
class Socket {
 public:
  explicit Socket(int port);
  Socket(const Socket&) = delete;
  ~Socket();

  // Tells whether all of it was taken.
  bool Send(const std::string& bytes) const;
  // Until the other end closes.
  std::string ReadAll() const;

 private:
  int descriptor_;
};

// Connections that say nothing.
std::list<Socket> SilentConnections(int port, int count);

// Of HOST:PORT, or of a URL that ends so.
int PortOf(const std::string& address);

}  // namespace fleetloc::test
