#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "fleetloc/v1/fleet.grpc.pb.h"
#include "server/fleet/validation.h"
#include "server/rpc/services.h"
#include "server/rpc/stream.h"

namespace fleetloc::server {
namespace {

// Well below the 4 MB that clients accept by default.
constexpr size_t kPieceBytes = 1 << 20;
constexpr double kDefaultFleetRateHz = 2;

template <typename Item>
absl::Status AssignAll(google::protobuf::RepeatedPtrField<Item>& target,
                       absl::StatusOr<std::vector<Item>> items) {
  FLEETLOC_RETURN_IF_ERROR(items.status());
  for (Item& item : *items) target.Add(std::move(item));
  return absl::OkStatus();
}

class FleetService final : public v1::FleetService::Service {
 public:
  FleetService(Fleet& fleet, Gate& gate) : fleet_(fleet), gate_(gate) {}

  grpc::Status GetCaller(grpc::ServerContext* context, const v1::GetCallerRequest* /*request*/,
                         v1::GetCallerResponse* response) override {
    static_assert(static_cast<int>(Role::kOperator) + v1::ROLE_ROBOT == v1::ROLE_OPERATOR);
    return gate_.Serve(method::kGetCaller, *context, "", [&]() -> absl::Status {
      FLEETLOC_ASSIGN_OR_RETURN(const Caller caller, gate_.Admit(method::kGetCaller, *context, ""));
      response->set_name(caller.name);
      response->set_role(static_cast<v1::Role>(static_cast<int>(caller.role) + v1::ROLE_ROBOT));
      return absl::OkStatus();
    });
  }

  grpc::Status ListMaps(grpc::ServerContext* context, const v1::ListMapsRequest* /*request*/,
                        v1::ListMapsResponse* response) override {
    return gate_.Serve(method::kListMaps, *context, "",
                       [&] { return AssignAll(*response->mutable_maps(), fleet_.maps().List()); });
  }

  grpc::Status DescribeMap(grpc::ServerContext* context, const v1::DescribeMapRequest* request,
                           v1::DescribeMapResponse* response) override {
    return gate_.Serve(method::kDescribeMap, *context, request->map(), [&] {
      return Assign(*response->mutable_map(), fleet_.maps().Describe(request->map()));
    });
  }

  grpc::Status GetMap(grpc::ServerContext* context, const v1::GetMapRequest* request,
                      grpc::ServerWriter<v1::GetMapResponse>* writer) override {
    return ServeStream(method::kGetMap, *context, request->map(), [&](Stream& stream) {
      v1::GetMapResponse piece;
      FLEETLOC_RETURN_IF_ERROR(
          Assign(*piece.mutable_map(), fleet_.maps().Download(request->map())));
      std::string cells;
      if (piece.map().grid().cells().size() > kPieceBytes) {
        cells.swap(*piece.mutable_map()->mutable_grid()->mutable_cells());
      }
      Lease memory(fleet_.resources().memory_bytes);
      FLEETLOC_RETURN_IF_ERROR(memory.Reserve(cells.size()));
      FLEETLOC_RETURN_IF_ERROR(stream.Send(*writer, piece));
      piece.clear_map();
      for (size_t sent = 0; sent < cells.size(); sent += kPieceBytes) {
        piece.mutable_more_cells()->assign(cells, sent, kPieceBytes);
        FLEETLOC_RETURN_IF_ERROR(stream.Send(*writer, piece));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteMap(grpc::ServerContext* context, const v1::DeleteMapRequest* request,
                         v1::DeleteMapResponse* /*response*/) override {
    return gate_.Serve(method::kDeleteMap, *context, request->map(),
                       [&] { return fleet_.DeleteMap(request->map()); });
  }

  grpc::Status GetMapChanges(grpc::ServerContext* context, const v1::GetMapChangesRequest* request,
                             v1::GetMapChangesResponse* response) override {
    return gate_.Serve(method::kGetMapChanges, *context, request->map(),
                       [&] { return Assign(*response, fleet_.maps().Changes(request->map())); });
  }

  grpc::Status ListSessions(grpc::ServerContext* context,
                            const v1::ListSessionsRequest* /*request*/,
                            v1::ListSessionsResponse* response) override {
    return gate_.Serve(method::kListSessions, *context, "", [&] {
      return AssignAll(*response->mutable_sessions(), fleet_.ListSessions());
    });
  }

  grpc::Status GetSession(grpc::ServerContext* context, const v1::GetSessionRequest* request,
                          v1::GetSessionResponse* response) override {
    return gate_.Serve(method::kGetSession, *context, request->session(),
                       [&] { return Assign(*response, fleet_.GetSession(request->session())); });
  }

  grpc::Status DeleteSession(grpc::ServerContext* context, const v1::DeleteSessionRequest* request,
                             v1::DeleteSessionResponse* /*response*/) override {
    return gate_.Serve(method::kDeleteSession, *context, request->session(),
                       [&] { return fleet_.DeleteSession(request->session()); });
  }

  grpc::Status WatchFleet(grpc::ServerContext* context, const v1::WatchFleetRequest* request,
                          grpc::ServerWriter<v1::WatchFleetResponse>* writer) override {
    return ServeStream(method::kWatchFleet, *context, "", [&](Stream& stream) {
      FLEETLOC_RETURN_IF_ERROR(Validate(*request));
      const double rate_hz = request->rate_hz() > 0 ? request->rate_hz() : kDefaultFleetRateHz;
      while (true) {
        v1::WatchFleetResponse response;
        for (v1::SessionSummary& summary : fleet_.RecentSessions()) {
          response.mutable_sessions()->Add(std::move(summary));
        }
        FLEETLOC_RETURN_IF_ERROR(stream.Send(*writer, response));
        FLEETLOC_RETURN_IF_ERROR(stream.Pace(rate_hz));
      }
    });
  }

  grpc::Status SetOptions(grpc::ServerContext* context, const v1::SetOptionsRequest* request,
                          v1::SetOptionsResponse* response) override {
    return gate_.Serve(method::kSetOptions, *context, request->session(), [&] {
      return Assign(*response, fleet_.SetOptions(*request, context->deadline()));
    });
  }

  grpc::Status GetRecording(grpc::ServerContext* context, const v1::GetRecordingRequest* request,
                            grpc::ServerWriter<v1::GetRecordingResponse>* writer) override {
    const auto send = [&](Stream& stream) -> absl::Status {
      FLEETLOC_ASSIGN_OR_RETURN(std::vector<v1::RecordedRequest> requests,
                                fleet_.GetRecording(request->session()));
      for (auto next = requests.begin(); next != requests.end();) {
        v1::GetRecordingResponse piece;
        for (size_t bytes = 0; bytes < kPieceBytes && next != requests.end(); ++next) {
          bytes += next->ByteSizeLong();
          piece.mutable_requests()->Add(std::move(*next));
        }
        FLEETLOC_RETURN_IF_ERROR(stream.Send(*writer, piece));
      }
      return absl::OkStatus();
    };
    return ServeStream(method::kGetRecording, *context, request->session(), send);
  }

 private:
  grpc::Status ServeStream(const Method& method, const grpc::ServerContext& context,
                           const std::string& subject,
                           absl::FunctionRef<absl::Status(Stream&)> handle) {
    return Stream::Serve(gate_, fleet_.resources().watchers, method, context, subject, handle);
  }

  Fleet& fleet_;
  Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFleetService(Fleet& fleet, Gate& gate) {
  return std::make_unique<FleetService>(fleet, gate);
}

}  // namespace fleetloc::server
