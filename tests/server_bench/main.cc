// Answers `fleetloc load` and does no work: the cost of gRPC alone, which ./measure holds the real
// server against.

#include <iostream>

#include "fleetloc/v1/fleet.grpc.pb.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "grpcpp/server_builder.h"
#include "proto/grpc_process.h"

namespace fleetloc::v1 {
namespace {

grpc::ServerUnaryReactor* Succeed(grpc::CallbackServerContext* context) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(grpc::Status::OK);
  return reactor;
}

class EmptyLocalization final : public LocalizationService::CallbackService {
  grpc::ServerUnaryReactor* Reset(grpc::CallbackServerContext* context,
                                  const ResetRequest* /*request*/,
                                  ResetResponse* /*response*/) override {
    return Succeed(context);
  }
  grpc::ServerUnaryReactor* Update(grpc::CallbackServerContext* context,
                                   const UpdateRequest* /*request*/,
                                   UpdateResponse* /*response*/) override {
    return Succeed(context);
  }
};

class EmptyFleet final : public FleetService::CallbackService {
  grpc::ServerUnaryReactor* DescribeMap(grpc::CallbackServerContext* context,
                                        const DescribeMapRequest* /*request*/,
                                        DescribeMapResponse* /*response*/) override {
    return Succeed(context);
  }
  grpc::ServerUnaryReactor* DeleteSession(grpc::CallbackServerContext* context,
                                          const DeleteSessionRequest* /*request*/,
                                          DeleteSessionResponse* /*response*/) override {
    return Succeed(context);
  }
};

}  // namespace
}  // namespace fleetloc::v1

int main() {
  fleetloc::PrepareProcessForGrpc();
  fleetloc::v1::EmptyLocalization localization;
  fleetloc::v1::EmptyFleet fleet;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  const auto server =
      builder.RegisterService(&localization).RegisterService(&fleet).BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
  server->Wait();
}
