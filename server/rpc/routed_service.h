#pragma once

#include <utility>

#include "google/protobuf/descriptor.h"
#include "grpcpp/support/method_handler.h"
#include "server/fleet/fleet.h"
#include "server/rpc/call.h"

namespace fleetloc::server {

// A generated service whose methods are served as Calls. gRPC's own handlers would parse a request
// before its caller is known, and send the reply after the handler has given its memory back. On
// the wire there is no difference.
template <typename Generated>
class RoutedService : public Generated::Service {
 protected:
  RoutedService(Fleet& served_fleet, Gate& served_gate) : fleet(served_fleet), gate(served_gate) {}

  // `answer` takes the request and the call, and returns a StatusOr of the reply.
  template <typename Request, typename Answer>
  void Unary(const Method& method, Answer answer) {
    Route(method, [answer](Call& call) {
      Request request;
      FLEETLOC_RETURN_IF_ERROR(call.Read(request));
      FLEETLOC_ASSIGN_OR_RETURN(const auto reply, answer(request, call));
      return call.Send(reply);
    });
  }

  // `send` takes the request and the call, and returns a Status.
  template <typename Request, typename Send>
  void Stream(const Method& method, Send send) {
    Route(method, [send](Call& call) {
      Request request;
      FLEETLOC_RETURN_IF_ERROR(call.Read(request));
      FLEETLOC_RETURN_IF_ERROR(call.BecomeStream());
      return send(request, call);
    });
  }

  // As the generated WithStreamedUnaryMethod_ classes do it.
  void Route(const Method& method, Call::Handler handle) {
    using Handler =
        grpc::internal::BidiStreamingHandler<grpc::Service, grpc::ByteBuffer, grpc::ByteBuffer>;
    const auto serve = [this, &method, handle = std::move(handle)](
                           grpc::Service*, grpc::ServerContext* context, Call::Wire* wire) {
      return Call::Serve(method, gate, fleet.resources(), *context, *wire, handle);
    };
    this->MarkMethodStreamed(IndexOf(method), new Handler(serve, this));
  }

  static int IndexOf(const Method& method) {
    return google::protobuf::DescriptorPool::generated_pool()
        ->FindServiceByName(Generated::service_full_name())
        ->FindMethodByName(method.name)
        ->index();
  }

  Fleet& fleet;
  Gate& gate;
};

}  // namespace fleetloc::server
