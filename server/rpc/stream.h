#pragma once

#include <chrono>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "grpcpp/support/sync_stream.h"
#include "server/base/quota.h"
#include "server/rpc/gate.h"

namespace fleetloc::server {

// A server stream that was admitted. Each has a thread of its own, which is all that a reader that
// does not read can block, and counts as a watcher.
class Stream {
 public:
  // No wait is longer, so that a stream soon notices that it must end.
  static constexpr std::chrono::milliseconds kLongestWait{100};

  static grpc::Status Serve(Gate& gate, Quota& watchers, const Method& method,
                            const grpc::ServerContext& context, const std::string& subject,
                            absl::FunctionRef<absl::Status(Stream&)> handle);

  absl::Status Check() const { return gate_.CheckStream(method_, context_, subject_); }

  template <typename Message>
  absl::Status Send(grpc::ServerWriter<Message>& writer, const Message& message) const {
    if (absl::Status status = Check(); !status.ok()) return status;
    return writer.Write(message) ? absl::OkStatus() : absl::CancelledError("the reader has gone");
  }

  // Returns a period after it last did, or after the stream began.
  absl::Status Pace(double rate_hz);

 private:
  Stream(const Gate& gate, const Method& method, const grpc::ServerContext& context,
         const std::string& subject)
      : gate_(gate), method_(method), context_(context), subject_(subject) {}

  const Gate& gate_;
  const Method& method_;
  const grpc::ServerContext& context_;
  const std::string& subject_;
  std::chrono::steady_clock::time_point last_beat_ = std::chrono::steady_clock::now();
};

}  // namespace fleetloc::server
