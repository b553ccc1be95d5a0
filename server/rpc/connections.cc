#include "server/rpc/connections.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "net/listener.h"

namespace fleetloc::server {
namespace {

// For the store, the tokens, the metrics, and sockets that gRPC has yet to close.
constexpr int kOtherDescriptors = 96;
// With TLS.
constexpr int64_t kBytesPerConnection = 128 << 10;
// So that operators get in however full the server is.
constexpr int64_t kUnchargedConnections = 256;

int64_t BytesForConnections(int64_t count) {
  return std::max<int64_t>(count - kUnchargedConnections, 0) * kBytesPerConnection;
}

// Zero if it is closed.
uint64_t InodeOf(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// From "ipv4:HOST:PORT" or "ipv6:[HOST%SCOPE]:PORT", where "[", "%" and "]" are percent-encoded.
std::string PlainPeer(absl::string_view uri) {
  if (absl::ConsumePrefix(&uri, "ipv4:")) return std::string(uri);
  if (!absl::ConsumePrefix(&uri, "ipv6:%5B")) return "";
  return absl::StrCat(uri.substr(0, uri.find('%')), uri.substr(uri.rfind(':')));
}

}  // namespace

Connections::Connections(Quota& memory_bytes)
    : limit_(std::clamp<int64_t>(
          net::DescriptorLimit() - kOtherDescriptors, 2,
          kUnchargedConnections + memory_bytes.limit() / 8 / kBytesPerConnection)),
      memory_(memory_bytes) {}

int Connections::Add(int socket, const std::string& peer) {
  const Connection connection{socket, InodeOf(socket), "", Clock::now()};
  while (!TryAdd(peer, connection)) {
    const ByPeer open = ForgetClosed();
    if (TryAdd(peer, connection)) break;
    Evict(open);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const MutexLock lock(mutex_);
  return open_.size();
}

void Connections::NoteCall(const std::string& grpc_peer, const std::string& holder) {
  const std::string peer = PlainPeer(grpc_peer);
  const MutexLock lock(mutex_);
  const auto found = open_.find(peer);
  if (found == open_.end()) return;
  found->second.holder = holder;
  found->second.last_use = Clock::now();
}

int Connections::Count() { return ForgetClosed().size(); }

bool Connections::TryAdd(const std::string& peer, const Connection& connection) {
  const MutexLock lock(mutex_);
  if (std::ssize(open_) >= limit_ || !memory_.Reserve(BytesForConnections(open_.size() + 1)).ok()) {
    return false;
  }
  open_[peer] = connection;
  return true;
}

Connections::ByPeer Connections::ForgetClosed() {
  ByPeer open;
  {
    const MutexLock lock(mutex_);
    open = open_;
  }
  ByPeer closed;
  for (const auto& [peer, connection] : open) {
    if (InodeOf(connection.socket) != connection.inode) closed[peer] = connection;
  }
  const MutexLock lock(mutex_);
  for (const auto& [peer, connection] : closed) {
    open.erase(peer);
    const auto found = open_.find(peer);
    if (found != open_.end() && found->second.inode == connection.inode) open_.erase(found);
  }
  memory_.Settle(BytesForConnections(open_.size()));
  return open;
}

void Connections::Evict(const ByPeer& open) {
  absl::flat_hash_map<std::string, int> counts;
  for (const auto& [peer, connection] : open) ++counts[connection.holder];
  const auto& [peer, victim] = *std::ranges::min_element(open, {}, [&](const auto& entry) {
    const Connection& connection = entry.second;
    return std::tuple(-counts[connection.holder], !connection.holder.empty(), connection.last_use);
  });
  // Through a copy, since gRPC may close the descriptor, and another file get its number.
  const int copy = fcntl(victim.socket, F_DUPFD_CLOEXEC, 0);
  if (InodeOf(copy) == victim.inode) shutdown(copy, SHUT_RDWR);
  close(copy);
  ++evictions_;
  const MutexLock lock(mutex_);
  open_.erase(peer);
}

}  // namespace fleetloc::server
