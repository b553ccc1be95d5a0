#include "tests/server_support/redis.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <stdexcept>
#include <utility>

namespace fleetloc::test {

int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  if (bind(probe, reinterpret_cast<sockaddr*>(&address), size) != 0) {
    throw std::runtime_error("no free port");
  }
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

RedisProcess::RedisProcess(std::vector<std::string> flags) : flags_(std::move(flags)) { Restart(); }

std::string RedisProcess::Command(std::vector<std::string> words) const {
  words.insert(words.begin(), {"redis-cli", "-p", std::to_string(port_)});
  return Process(std::move(words)).Wait().out;
}

void RedisProcess::EraseFiles() const {
  std::filesystem::remove_all(folder_.path());
  std::filesystem::create_directory(folder_.path());
}

void RedisProcess::Restart(const std::function<void()>& meanwhile) {
  std::vector<std::string> command = {
      "redis-server", "--bind",       "127.0.0.1",    "--port", std::to_string(port_),
      "--dir",        folder_.path(), "--appendonly", "yes",    "--appendfsync",
      "always"};
  command.insert(command.end(), flags_.begin(), flags_.end());
  process_.emplace(std::move(command));
  meanwhile();
  process_->AwaitLine("Ready to accept");
}

}  // namespace fleetloc::test
