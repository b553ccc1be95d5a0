#pragma once

#include <list>
#include <memory>
#include <string>

#include "client/sdk/connection.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "grpcpp/channel.h"
#include "tests/support/checks.h"

namespace fleetloc::test {

// Updates whose replies are never read. Its end cancels them.
class UnreadUpdates {
 public:
  explicit UnreadUpdates(const client::Connection& connection)
      : channel_(Must(client::OpenChannel(connection))), token_(connection.token) {}

  ~UnreadUpdates() {
    for (Call& call : calls_) {
      call.context.TryCancel();
      call.stream->Finish();
    }
  }

  // Returns once the request is on its way.
  void Send(const v1::UpdateRequest& request);

 private:
  struct Call {
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::UpdateResponse>> stream;
  };

  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
  std::list<Call> calls_;
};

// On the wire, a call with one reply is a stream.
inline void UnreadUpdates::Send(const v1::UpdateRequest& request) {
  Call& call = calls_.emplace_back();
  call.context.set_wait_for_ready(true);
  if (!token_.empty()) call.context.AddMetadata("authorization", "Bearer " + token_);
  const grpc::internal::RpcMethod method("/fleetloc.v1.LocalizationService/Update",
                                         grpc::internal::RpcMethod::SERVER_STREAMING);
  call.stream.reset(grpc::internal::ClientReaderFactory<v1::UpdateResponse>::Create(
      channel_.get(), method, &call.context, request));
}

}  // namespace fleetloc::test
