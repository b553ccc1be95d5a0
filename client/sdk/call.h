#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "client/sdk/client.h"
#include "core/base/status_macros.h"
#include "fleetloc/v1/fleet.grpc.pb.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "grpcpp/channel.h"

// The SDK's inside: what all of Client's calls have in common.
namespace fleetloc::client {

struct Client::Stubs {
  explicit Stubs(std::shared_ptr<grpc::Channel> to_server)
      : channel(std::move(to_server)), localization(channel), fleet(channel) {}

  std::shared_ptr<grpc::Channel> channel;
  v1::LocalizationService::Stub localization;
  v1::FleetService::Stub fleet;
  // For messages. Empty for a channel that was handed in.
  std::string address;
};

// One call with its metadata, deadline, cancellation and retries.
class Call {
 public:
  // What one attempt needs, for as long as it lasts.
  class Context : public grpc::ClientContext {
   public:
    explicit Context(const Call& call);

    absl::Status Translate(const grpc::Status& outcome) const;

   private:
    const std::stop_token stop_;
    std::stop_callback<std::function<void()>> cancel_;
  };

  explicit Call(const Client& client, absl::string_view session = {})
      : client_(client), session_(session), patience_(client.patience_) {}

  Call& Once() {
    patience_.retry_for = {};
    return *this;
  }
  Call& Transfer() {
    patience_.deadline = std::chrono::minutes(10);
    return *this;
  }
  Call& Endless() {
    endless_ = true;
    return *this;
  }

  // Repeats `attempt`, each time with a new context, while it fails for the link's sake.
  absl::Status Run(absl::FunctionRef<grpc::Status(grpc::ClientContext&)> attempt);

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Unary(Stub& stub,
                                 grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                 const Request& request) {
    Response response;
    FLEETLOC_RETURN_IF_ERROR(Run([&](grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

  // Hands each message to `on_message`, with whether it is the first of its attempt, until the
  // stream ends or `on_message` returns false.
  template <typename Stub, typename Request, typename Response, typename OnMessage>
  absl::Status Stream(Stub& stub,
                      std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(
                          grpc::ClientContext*, const Request&),
                      const Request& request, OnMessage on_message) {
    return Run([&](grpc::ClientContext& context) {
      const auto reader = (stub.*method)(&context, request);
      Response message;
      for (bool first = true; reader->Read(&message); first = false) {
        if (endless_) failing_since_.reset();
        if (on_message(message, first)) continue;
        context.TryCancel();
        reader->Finish();
        return grpc::Status::OK;
      }
      return reader->Finish();
    });
  }

 private:
  absl::Status Attempt(absl::FunctionRef<grpc::Status(grpc::ClientContext&)> attempt) const;

  const Client& client_;
  absl::string_view session_;
  Patience patience_;
  bool endless_ = false;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
};

}  // namespace fleetloc::client
