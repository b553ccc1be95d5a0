#include "server/rpc/call.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "grpcpp/impl/codegen/proto_utils.h"

namespace fleetloc::server {
namespace {

using Codec = grpc::SerializationTraits<google::protobuf::Message>;

// The thread's stack, what gRPC holds for the call, and a small reply.
constexpr int64_t kBytesPerCall = 128 << 10;
constexpr size_t kSmallReplyBytes = 16 << 10;

absl::Status Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& request) {
  if (Codec::Deserialize(&bytes, &request).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the request is no ", request.GetTypeName(),
                                                 ", or it has a name that is not UTF-8"));
}

}  // namespace

absl::StatusOr<Lease> ParseRequest(grpc::ByteBuffer& bytes, Resources& resources,
                                   google::protobuf::Message& request) {
  constexpr int64_t kMostParsedBytesPerByte = 64;
  // The worst of this is within what each thread and each call is allowed anyway.
  constexpr size_t kUnchargedBytes = 32 << 10;
  Lease memory;
  if (bytes.Length() > kUnchargedBytes) {
    FLEETLOC_ASSIGN_OR_RETURN(memory, resources.Borrow(bytes.Length() * kMostParsedBytesPerByte));
  }
  FLEETLOC_RETURN_IF_ERROR(Parse(bytes, request));
  return memory;
}

grpc::Status Call::Serve(const Method& method, Gate& gate, Resources& resources,
                         const grpc::ServerContext& context, Wire& wire, const Handler& handle) {
  Call call(method, gate, resources, context, wire);
  const absl::Status status = call.Run(handle);
  return gate.Conclude(method, call.caller_.name, call.subject_, status);
}

absl::Status Call::Run(const Handler& handle) {
  FLEETLOC_ASSIGN_OR_RETURN(caller_, gate_.Identify(method_, context_));
  FLEETLOC_ASSIGN_OR_RETURN(const Lease place, gate_.CountCall(caller_));
  FLEETLOC_ASSIGN_OR_RETURN(const Lease memory, resources_.Borrow(kBytesPerCall));
  return handle(*this);
}

absl::Status Call::ReadFirst(google::protobuf::Message& request) {
  grpc::ByteBuffer bytes;
  if (!wire_.Read(&bytes)) return absl::InvalidArgumentError("the call has no request");
  FLEETLOC_ASSIGN_OR_RETURN(const Lease parsing, ParseRequest(bytes, resources_, request));
  // A reset's state is copied and unpacked several times over.
  constexpr int64_t kCopies = 8;
  FLEETLOC_ASSIGN_OR_RETURN(request_memory_, resources_.Borrow(kCopies * request.SpaceUsedLong()));
  return absl::OkStatus();
}

absl::StatusOr<bool> Call::ReadPiece(google::protobuf::Message& piece) {
  grpc::ByteBuffer bytes;
  if (!wire_.Read(&bytes)) return false;
  FLEETLOC_RETURN_IF_ERROR(Parse(bytes, piece));
  return true;
}

absl::Status Call::Admit(const std::string& subject) {
  subject_ = subject;
  return gate_.Admit(caller_, method_, context_, subject);
}

absl::Status Call::Send(const google::protobuf::Message& reply) {
  if (stream_) FLEETLOC_RETURN_IF_ERROR(Check());
  const size_t size = reply.ByteSizeLong();
  FLEETLOC_ASSIGN_OR_RETURN(const Lease memory,
                            resources_.Borrow(size > kSmallReplyBytes ? size : 0));
  grpc::ByteBuffer bytes;
  bool owns_bytes = false;
  if (Codec::Serialize(reply, &bytes, &owns_bytes).ok() && wire_.Write(bytes)) {
    return absl::OkStatus();
  }
  // What a call with one reply did is done, and is logged as such.
  return stream_ ? absl::CancelledError("the reader has gone") : absl::OkStatus();
}

absl::Status Call::BecomeStream() {
  FLEETLOC_ASSIGN_OR_RETURN(stream_, gate_.CountStream(caller_, resources_.watchers));
  return absl::OkStatus();
}

absl::Status Call::Pace(double rate_hz) {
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
