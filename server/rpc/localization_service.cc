#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "google/protobuf/arena.h"
#include "grpcpp/support/message_allocator.h"
#include "server/rpc/routed_service.h"
#include "server/rpc/services.h"

namespace fleetloc::server {
namespace {

using google::protobuf::Arena;

// Three times an update with the most of everything.
constexpr size_t kMaxUpdateBytes = 1 << 20;

// One allocation holds a usual update, its reply and their dozen inner messages. gRPC releases it
// once the reply has left.
class UpdateMessages final : public grpc::MessageHolder<grpc::ByteBuffer, v1::UpdateResponse> {
 public:
  UpdateMessages() : arena_(block_, sizeof(block_)) {
    set_request(&bytes_);
    set_response(Arena::CreateMessage<v1::UpdateResponse>(&arena_));
    parsed = Arena::CreateMessage<v1::UpdateRequest>(&arena_);
  }

  void Release() override { delete this; }

  Postage postage;
  v1::UpdateRequest* parsed = nullptr;

 private:
  grpc::ByteBuffer bytes_;
  alignas(8) char block_[8192];
  Arena arena_;
};

class UpdateAllocator final : public grpc::MessageAllocator<grpc::ByteBuffer, v1::UpdateResponse> {
 public:
  UpdateMessages* AllocateMessages() override { return new UpdateMessages; }
};

class LocalizationService final : public RoutedService<v1::LocalizationService> {
 public:
  LocalizationService(Fleet& served_fleet, Gate& served_gate)
      : RoutedService(served_fleet, served_gate) {
    Route(method::kLoadMap, [this](Call& call) { return ServeLoadMap(call); });
    Unary<v1::ResetRequest>(method::kReset, [this](const auto& request, Call& call) {
      return fleet.Reset(request, call.deadline());
    });
    Unary<v1::KidnapRequest>(method::kKidnap, [this](const auto& request, Call& call) {
      return fleet.Kidnap(request, call.deadline());
    });
    Stream<v1::GetBeliefRequest>(method::kGetBelief, [this](const auto& request, Call& call) {
      return ServeBeliefs(request, call);
    });

    auto* update = new grpc::internal::CallbackUnaryHandler<grpc::ByteBuffer, v1::UpdateResponse>(
        [this](grpc::CallbackServerContext* context, const grpc::ByteBuffer* /*bytes*/,
               v1::UpdateResponse* /*response*/) { return ServeUpdate(*context); });
    update->SetMessageAllocator(&allocator_);
    MarkMethodCallback(IndexOf(method::kUpdate), update);
  }

 private:
  absl::Status ServeLoadMap(Call& call) {
    MapUpload upload(fleet.resources());
    for (v1::LoadMapRequest piece;;) {
      FLEETLOC_ASSIGN_OR_RETURN(const bool has_piece, call.ReadPiece(piece));
      if (!has_piece) break;
      if (upload.name().empty()) FLEETLOC_RETURN_IF_ERROR(call.Admit(piece.name()));
      FLEETLOC_RETURN_IF_ERROR(upload.Add(piece));
    }
    FLEETLOC_RETURN_IF_ERROR(call.Check());
    v1::LoadMapResponse response;
    FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_map(),
                              fleet.editor().Load(upload, call.caller().name));
    return call.Send(response);
  }

  grpc::ServerUnaryReactor* ServeUpdate(grpc::CallbackServerContext& context) {
    grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
    auto& messages = *static_cast<UpdateMessages*>(context.GetRpcAllocatorState());
    const auto finish = [this, reactor, &messages, start = std::chrono::steady_clock::now()](
                            const absl::Status& status, Postage postage) {
      messages.postage = std::move(postage);
      if (!status.ok()) {
        return reactor->Finish(
            gate.Conclude(method::kUpdate, "", messages.parsed->session(), status));
      }
      gate.metrics().CountUpdate(std::chrono::steady_clock::now() - start,
                                 messages.response()->estimate().diagnostics().searched());
      reactor->Finish(grpc::Status::OK);
    };
    if (const absl::Status status = AdmitUpdate(context, messages); status.ok()) {
      fleet.Update({*messages.parsed, *messages.response(), context.deadline(), finish,
                    [&context] { return context.IsCancelled(); }});
    } else {
      finish(status, {});
    }
    return reactor;
  }

  absl::Status AdmitUpdate(const grpc::CallbackServerContext& context, UpdateMessages& messages) {
    FLEETLOC_ASSIGN_OR_RETURN(const Caller caller, gate.Identify(method::kUpdate, context));
    grpc::ByteBuffer& bytes = *messages.request();
    if (bytes.Length() > kMaxUpdateBytes) {
      return absl::InvalidArgumentError(absl::StrCat("the update has ", bytes.Length(),
                                                     " bytes; the limit is ", kMaxUpdateBytes));
    }
    FLEETLOC_ASSIGN_OR_RETURN(messages.postage.request,
                              ParseRequest(bytes, fleet.resources(), *messages.parsed));
    return gate.Admit(caller, method::kUpdate, context, messages.parsed->session());
  }

  absl::Status ServeBeliefs(const v1::GetBeliefRequest& request, Call& call) {
    FLEETLOC_ASSIGN_OR_RETURN(BeliefWatch watch, fleet.Watch(request));
    while (true) {
      FLEETLOC_RETURN_IF_ERROR(call.Check());
      FLEETLOC_ASSIGN_OR_RETURN(std::optional<v1::Belief> belief, watch.Next(Call::kLongestWait));
      if (!belief) continue;
      v1::GetBeliefResponse response;
      *response.mutable_belief() = *std::move(belief);
      FLEETLOC_RETURN_IF_ERROR(call.Send(response));
      if (request.max_rate_hz() > 0) FLEETLOC_RETURN_IF_ERROR(call.Pace(request.max_rate_hz()));
    }
  }

  UpdateAllocator allocator_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLocalizationService(Fleet& fleet, Gate& gate) {
  return std::make_unique<LocalizationService>(fleet, gate);
}

}  // namespace fleetloc::server
