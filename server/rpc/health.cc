#include "server/rpc/health.h"

#include <chrono>
#include <future>
#include <string>

#include "grpcpp/channel.h"
#include "grpcpp/generic/generic_stub.h"

namespace fleetloc::server {

// gRPC does not install the service's generated classes, so the call is made with bytes.
absl::Status CheckServing(const std::shared_ptr<grpc::Channel>& channel) {
  constexpr char kServingReply[] = "\x08\x01";
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(4));
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer response;
  const auto ended = std::make_shared<std::promise<grpc::Status>>();
  grpc::GenericStub stub(channel);
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [ended](const grpc::Status& status) { ended->set_value(status); });
  if (const grpc::Status status = ended->get_future().get(); !status.ok()) {
    return absl::UnavailableError(status.error_message());
  }
  grpc::Slice bytes;
  if (response.DumpToSingleSlice(&bytes).ok() &&
      std::string(bytes.begin(), bytes.end()) == kServingReply) {
    return absl::OkStatus();
  }
  return absl::UnavailableError("the server is shutting down");
}

}  // namespace fleetloc::server
