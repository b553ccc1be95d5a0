#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/status_macros.h"
#include "google/protobuf/message.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/sync_stream.h"
#include "server/fleet/call_queue.h"
#include "server/rpc/gate.h"

namespace fleetloc::server {

// Requests arrive as bytes, so that their memory is paid for before they are parsed. Returns what
// pays for it. Two bytes can make an empty message of a hundred.
absl::StatusOr<Lease> ParseRequest(grpc::ByteBuffer& bytes, Resources& resources,
                                   google::protobuf::Message& request);

// A call with a thread of its own, from its headers until its last reply has left. That thread is
// all that a caller who does not send, or does not read, can block.
class Call {
 public:
  using Wire = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
  using Handler = std::function<absl::Status(Call&)>;

  // No wait of a stream is longer, so that it soon notices that it must end.
  static constexpr std::chrono::milliseconds kLongestWait{100};

  static grpc::Status Serve(const Method& method, Gate& gate, Resources& resources,
                            const grpc::ServerContext& context, Wire& wire, const Handler& handle);

  // Reads the one request, and checks that the caller may ask about its session or map.
  template <typename Request>
  absl::Status Read(Request& request) {
    FLEETLOC_RETURN_IF_ERROR(ReadFirst(request));
    if constexpr (requires { request.session(); }) {
      return Admit(request.session());
    } else if constexpr (requires { request.map(); }) {
      return Admit(request.map());
    } else {
      return Admit("");
    }
  }
  // For an operator's upload, which pays for itself. Tells whether there was another piece.
  absl::StatusOr<bool> ReadPiece(google::protobuf::Message& piece);
  absl::Status Admit(const std::string& subject);

  // Returns once the reply has left.
  absl::Status Send(const google::protobuf::Message& reply);

  // Makes the call count as a watcher. Send then fails once Check does.
  absl::Status BecomeStream();
  absl::Status Check() const { return gate_.CheckStream(method_, context_); }
  // Returns a period after it last did, or after the call began.
  absl::Status Pace(double rate_hz);

  const Caller& caller() const { return caller_; }
  Deadline deadline() const { return context_.deadline(); }

 private:
  Call(const Method& method, Gate& gate, Resources& resources, const grpc::ServerContext& context,
       Wire& wire)
      : method_(method), gate_(gate), resources_(resources), context_(context), wire_(wire) {}

  absl::Status Run(const Handler& handle);
  absl::Status ReadFirst(google::protobuf::Message& request);

  const Method& method_;
  Gate& gate_;
  Resources& resources_;
  const grpc::ServerContext& context_;
  Wire& wire_;
  Caller caller_;
  std::string subject_;
  Lease request_memory_;
  std::optional<Gate::StreamPlace> stream_;
  std::chrono::steady_clock::time_point last_beat_ = std::chrono::steady_clock::now();
};

}  // namespace fleetloc::server
