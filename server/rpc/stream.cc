#include "server/rpc/stream.h"

#include <algorithm>
#include <thread>

#include "core/base/status_macros.h"

namespace fleetloc::server {

grpc::Status Stream::Serve(Gate& gate, Quota& watchers, const Method& method,
                           const grpc::ServerContext& context, const std::string& subject,
                           absl::FunctionRef<absl::Status(Stream&)> handle) {
  return gate.Serve(method, context, subject, [&] {
    FLEETLOC_ASSIGN_OR_RETURN(const Caller caller, gate.Admit(method, context, subject));
    FLEETLOC_ASSIGN_OR_RETURN(const Lease callers_stream, gate.CountStream(caller));
    Lease watcher(watchers);
    FLEETLOC_RETURN_IF_ERROR(watcher.Reserve(1));
    Stream stream(gate, method, context, subject);
    return handle(stream);
  });
}

absl::Status Stream::Pace(double rate_hz) {
  using Clock = std::chrono::steady_clock;
  const auto period =
      std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(1 / rate_hz));
  // Beats that were missed are not made up for.
  last_beat_ = std::max(last_beat_ + period, Clock::now());
  while (Clock::now() < last_beat_) {
    FLEETLOC_RETURN_IF_ERROR(Check());
    std::this_thread::sleep_until(std::min(last_beat_, Clock::now() + kLongestWait));
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::server
