#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "google/protobuf/arena.h"
#include "grpcpp/support/message_allocator.h"
#include "server/rpc/services.h"
#include "server/rpc/stream.h"

namespace fleetloc::server {
namespace {

// One allocation holds a usual update, its reply and their dozen inner messages.
class UpdateMessages final : public grpc::MessageHolder<v1::UpdateRequest, v1::UpdateResponse> {
 public:
  UpdateMessages() : arena_(block_, sizeof(block_)) {
    set_request(google::protobuf::Arena::CreateMessage<v1::UpdateRequest>(&arena_));
    set_response(google::protobuf::Arena::CreateMessage<v1::UpdateResponse>(&arena_));
  }

  void Release() override { delete this; }

 private:
  alignas(8) char block_[8192];
  google::protobuf::Arena arena_;
};

class UpdateAllocator final : public grpc::MessageAllocator<v1::UpdateRequest, v1::UpdateResponse> {
 public:
  UpdateMessages* AllocateMessages() override { return new UpdateMessages; }
};

class LocalizationService final
    : public v1::LocalizationService::WithCallbackMethod_Update<v1::LocalizationService::Service> {
 public:
  LocalizationService(Fleet& fleet, Gate& gate) : fleet_(fleet), gate_(gate) {
    SetMessageAllocatorFor_Update(&allocator_);
  }

  grpc::Status LoadMap(grpc::ServerContext* context, grpc::ServerReader<v1::LoadMapRequest>* reader,
                       v1::LoadMapResponse* response) override {
    MapUpload upload(fleet_.resources());
    return gate_.Serve(method::kLoadMap, *context, upload.name(), [&] {
      for (v1::LoadMapRequest piece; reader->Read(&piece);) {
        FLEETLOC_RETURN_IF_ERROR(upload.Add(piece));
      }
      FLEETLOC_RETURN_IF_ERROR(gate_.CheckStream(method::kLoadMap, *context, upload.name()));
      return Assign(*response->mutable_map(), fleet_.maps().Load(upload));
    });
  }

  grpc::Status Reset(grpc::ServerContext* context, const v1::ResetRequest* request,
                     v1::ResetResponse* response) override {
    return gate_.Serve(method::kReset, *context, request->session(), [&] {
      return Assign(*response, fleet_.Reset(*request, context->deadline()));
    });
  }

  grpc::ServerUnaryReactor* Update(grpc::CallbackServerContext* context,
                                   const v1::UpdateRequest* request,
                                   v1::UpdateResponse* response) override {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    const auto finish = [this, reactor, request, response,
                         start = std::chrono::steady_clock::now()](const absl::Status& status) {
      if (!status.ok()) {
        return reactor->Finish(gate_.Conclude(method::kUpdate, "", request->session(), status));
      }
      gate_.metrics().CountUpdate(std::chrono::steady_clock::now() - start,
                                  response->estimate().diagnostics().searched());
      reactor->Finish(grpc::Status::OK);
    };
    if (const auto caller = gate_.Admit(method::kUpdate, *context, request->session());
        caller.ok()) {
      fleet_.Update({*request, *response, context->deadline(), finish});
    } else {
      finish(caller.status());
    }
    return reactor;
  }

  grpc::Status Kidnap(grpc::ServerContext* context, const v1::KidnapRequest* request,
                      v1::KidnapResponse* response) override {
    return gate_.Serve(method::kKidnap, *context, request->session(), [&] {
      return Assign(*response, fleet_.Kidnap(*request, context->deadline()));
    });
  }

  grpc::Status GetBelief(grpc::ServerContext* context, const v1::GetBeliefRequest* request,
                         grpc::ServerWriter<v1::GetBeliefResponse>* writer) override {
    const auto follow = [&](Stream& stream) -> absl::Status {
      FLEETLOC_ASSIGN_OR_RETURN(BeliefWatch watch, fleet_.Watch(*request));
      while (true) {
        FLEETLOC_RETURN_IF_ERROR(stream.Check());
        FLEETLOC_ASSIGN_OR_RETURN(std::optional<v1::Belief> belief,
                                  watch.Next(Stream::kLongestWait));
        if (!belief) continue;
        v1::GetBeliefResponse response;
        *response.mutable_belief() = *std::move(belief);
        FLEETLOC_RETURN_IF_ERROR(stream.Send(*writer, response));
        if (request->max_rate_hz() > 0)
          FLEETLOC_RETURN_IF_ERROR(stream.Pace(request->max_rate_hz()));
      }
    };
    return Stream::Serve(gate_, fleet_.resources().watchers, method::kGetBelief, *context,
                         request->session(), follow);
  }

 private:
  Fleet& fleet_;
  Gate& gate_;
  UpdateAllocator allocator_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLocalizationService(Fleet& fleet, Gate& gate) {
  return std::make_unique<LocalizationService>(fleet, gate);
}

}  // namespace fleetloc::server
