#include "net/listener.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace fleetloc::net {

using Tcp = boost::asio::ip::tcp;

struct Listener::Impl {
  struct Door {
    Tcp::acceptor acceptor;
    boost::asio::steady_timer pause;
  };

  void Open(Tcp::endpoint endpoint) {
    if (port != 0) endpoint.port(port);
    Tcp::acceptor acceptor(io, endpoint.protocol());
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    // Its connections inherit this.
    acceptor.set_option(Tcp::no_delay(true));
    if (endpoint.address().is_v6()) acceptor.set_option(boost::asio::ip::v6_only(false));
    acceptor.non_blocking(true);
    acceptor.bind(endpoint);
    acceptor.listen();
    port = acceptor.local_endpoint().port();
    doors.push_back({std::move(acceptor), boost::asio::steady_timer(io)});
  }

  void AcceptAll(Door& door) {
    while (true) {
      if (io.stopped()) return;
      Tcp::endpoint peer;
      socklen_t size = peer.capacity();
      const int socket =
          accept4(door.acceptor.native_handle(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (socket < 0) break;
      std::string host = peer.address().to_string();
      host = host.substr(0, host.find('%'));
      on_connection(socket, absl::StrCat(absl::StripPrefix(host, "::ffff:"), ":", peer.port()));
    }
    const auto again = [this, &door](auto /*error*/) { AcceptAll(door); };
    if (errno == EAGAIN) return door.acceptor.async_wait(Tcp::acceptor::wait_read, again);
    // Such as a lack of descriptors. The connections wait in the backlog meanwhile.
    door.pause.expires_after(std::chrono::milliseconds(10));
    door.pause.async_wait(again);
  }

  boost::asio::io_context io;
  std::list<Door> doors;
  int port = 0;
  OnConnection on_connection;
  std::jthread thread;
};

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const Address& address) {
  auto impl = std::make_unique<Impl>();
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host, "["), "]"));
  boost::system::error_code error;
  for (const auto& entry : Tcp::resolver(impl->io).resolve(host, absl::StrCat(address.port),
                                                           Tcp::resolver::numeric_service, error)) {
    const auto is_bound = [&](const Impl::Door& door) {
      return door.acceptor.local_endpoint().address() == entry.endpoint().address();
    };
    try {
      if (std::ranges::none_of(impl->doors, is_bound)) impl->Open(entry.endpoint());
    } catch (const boost::system::system_error& failure) {
      error = failure.code();
      // Any other address may be one that this machine lacks, such as ::1 without IPv6.
      if (error == boost::asio::error::address_in_use) break;
    }
  }
  if (impl->doors.empty() || error == boost::asio::error::address_in_use) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", address.host, ":", address.port, ": ", error.message()));
  }
  return std::unique_ptr<Listener>(new Listener(std::move(impl)));
}

Listener::Listener(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Listener::~Listener() { impl_->io.stop(); }

void Listener::Start(OnConnection on_connection) {
  impl_->on_connection = std::move(on_connection);
  impl_->thread = std::jthread([impl = impl_.get()] {
    for (Impl::Door& door : impl->doors) impl->AcceptAll(door);
    impl->io.run();
  });
}

int Listener::port() const { return impl_->port; }

int DescriptorLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<rlim_t>(files.rlim_cur, 1 << 20);
}

}  // namespace fleetloc::net
