#pragma once

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>

namespace fleetloc::test {

// A TCP relay on loopback that stands in for a robot's radio link.
class Link {
 public:
  // `server` is 127.0.0.1:PORT.
  explicit Link(const std::string& server);
  ~Link();

  // What the robot connects to.
  const std::string& address() const { return address_; }

  // Swallows all bytes without a sign to either end. A connection that lost any stays mute for
  // good, as after roaming to another address, so only a new one gets through again.
  void Cut() { cut_ = true; }
  void Restore() { cut_ = false; }

 private:
  void Relay(const std::stop_token& stop, int server_port);

  int listener_;
  std::string address_;
  std::atomic<bool> cut_ = false;
  std::jthread thread_;
};

}  // namespace fleetloc::test
