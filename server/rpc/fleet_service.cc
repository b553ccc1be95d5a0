#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fleetloc/v1/fleet.grpc.pb.h"
#include "server/fleet/validation.h"
#include "server/rpc/routed_service.h"
#include "server/rpc/services.h"

namespace fleetloc::server {
namespace {

// Well below the 4 MB that clients accept by default.
constexpr size_t kPieceBytes = 1 << 20;
constexpr double kDefaultFleetRateHz = 2;

template <typename Response>
absl::StatusOr<Response> EmptyReply(const absl::Status& status) {
  FLEETLOC_RETURN_IF_ERROR(status);
  return Response();
}

// Moves the first of `sessions` into `page`, and returns the rest.
std::span<v1::SessionSummary> FillPage(
    std::span<v1::SessionSummary> sessions, uint32_t page_size,
    google::protobuf::RepeatedPtrField<v1::SessionSummary>& page) {
  const size_t count =
      page_size == 0 ? sessions.size() : std::min<size_t>(page_size, sessions.size());
  for (v1::SessionSummary& session : sessions.first(count)) page.Add(std::move(session));
  return sessions.subspan(count);
}

class FleetService final : public RoutedService<v1::FleetService> {
 public:
  FleetService(Fleet& served_fleet, Gate& served_gate) : RoutedService(served_fleet, served_gate) {
    Unary<v1::GetCallerRequest>(method::kGetCaller, [](const auto& /*request*/, Call& call) {
      return DescribeCaller(call.caller());
    });
    RouteMaps();
    RouteSessions();
  }

 private:
  void RouteMaps() {
    Unary<v1::ListMapsRequest>(method::kListMaps,
                               [this](const auto& /*request*/, Call&) { return ListAllMaps(); });
    Unary<v1::DescribeMapRequest>(method::kDescribeMap, [this](const auto& request, Call&) {
      return DescribeOneMap(request.map());
    });
    Stream<v1::GetMapRequest>(method::kGetMap, [this](const auto& request, Call& call) {
      return SendMap(request, call);
    });
    Unary<v1::DeleteMapRequest>(method::kDeleteMap, [this](const auto& request, Call&) {
      return EmptyReply<v1::DeleteMapResponse>(fleet.DeleteMap(request.map()));
    });
    Unary<v1::GetMapChangesRequest>(method::kGetMapChanges, [this](const auto& request, Call&) {
      return fleet.editor().Changes(request.map());
    });
    Unary<v1::PublishMapRequest>(method::kPublishMap, [this](const auto& request, Call& call) {
      return fleet.editor().Publish(request, call.caller().name);
    });
    Unary<v1::GetMapHistoryRequest>(method::kGetMapHistory, [this](const auto& request, Call&) {
      return fleet.editor().History(request.map());
    });
    Unary<v1::RollBackMapRequest>(method::kRollBackMap, [this](const auto& request, Call& call) {
      return fleet.editor().RollBack(request, call.caller().name);
    });
  }

  void RouteSessions() {
    Unary<v1::ListSessionsRequest>(
        method::kListSessions, [this](const auto& request, Call&) { return ListPage(request); });
    Unary<v1::GetSessionRequest>(method::kGetSession, [this](const auto& request, Call&) {
      return fleet.GetSession(request.session());
    });
    Unary<v1::DeleteSessionRequest>(method::kDeleteSession, [this](const auto& request, Call&) {
      return EmptyReply<v1::DeleteSessionResponse>(fleet.DeleteSession(request.session()));
    });
    Stream<v1::WatchFleetRequest>(method::kWatchFleet, [this](const auto& request, Call& call) {
      return SendFleet(request, call);
    });
    Unary<v1::SetOptionsRequest>(method::kSetOptions, [this](const auto& request, Call& call) {
      return fleet.SetOptions(request, call.deadline());
    });
    Stream<v1::GetRecordingRequest>(method::kGetRecording, [this](const auto& request, Call& call) {
      return SendRecording(request.session(), call);
    });
  }

  static absl::StatusOr<v1::GetCallerResponse> DescribeCaller(const Caller& caller) {
    static_assert(static_cast<int>(Role::kOperator) + v1::ROLE_ROBOT == v1::ROLE_OPERATOR);
    v1::GetCallerResponse response;
    response.set_name(caller.name);
    response.set_role(static_cast<v1::Role>(static_cast<int>(caller.role) + v1::ROLE_ROBOT));
    return response;
  }

  absl::StatusOr<v1::ListMapsResponse> ListAllMaps() {
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<NamedMap> maps, fleet.maps().shelf().Names());
    v1::ListMapsResponse response;
    for (const NamedMap& map : maps) *response.add_maps() = map.info;
    return response;
  }

  absl::StatusOr<v1::DescribeMapResponse> DescribeOneMap(const std::string& map) {
    FLEETLOC_ASSIGN_OR_RETURN(const FoundMap found, fleet.maps().shelf().Find(map));
    v1::DescribeMapResponse response;
    *response.mutable_map() = found.info;
    return response;
  }

  absl::Status SendMap(const v1::GetMapRequest& request, Call& call) {
    Lease memory(fleet.resources().memory_bytes, Need::kExtra);
    v1::GetMapResponse piece;
    FLEETLOC_ASSIGN_OR_RETURN(*piece.mutable_map(), fleet.editor().Download(request, memory));
    std::string cells;
    std::string movability;
    if (piece.map().grid().cells().size() > kPieceBytes) {
      cells.swap(*piece.mutable_map()->mutable_grid()->mutable_cells());
      movability.swap(*piece.mutable_map()->mutable_grid()->mutable_movability());
    }
    FLEETLOC_RETURN_IF_ERROR(call.Send(piece));
    piece.clear_map();
    for (size_t sent = 0; sent < cells.size(); sent += kPieceBytes) {
      piece.mutable_more_cells()->assign(cells, sent, kPieceBytes);
      if (!movability.empty())
        piece.mutable_more_movability()->assign(movability, sent, kPieceBytes);
      FLEETLOC_RETURN_IF_ERROR(call.Send(piece));
    }
    return absl::OkStatus();
  }

  // A page's token is the last name before it.
  absl::StatusOr<v1::ListSessionsResponse> ListPage(const v1::ListSessionsRequest& request) {
    SessionTable& table = fleet.sessions();
    FLEETLOC_ASSIGN_OR_RETURN(std::vector<v1::SessionSummary> sessions,
                              request.page_token().empty() ? table.List() : table.ListRecent());
    const auto first =
        std::ranges::upper_bound(sessions, request.page_token(), {}, &v1::SessionSummary::session);
    v1::ListSessionsResponse page;
    if (!FillPage({first, sessions.end()}, request.page_size(), *page.mutable_sessions()).empty()) {
      page.set_next_page_token(page.sessions().rbegin()->session());
    }
    return page;
  }

  absl::Status SendFleet(const v1::WatchFleetRequest& request, Call& call) {
    FLEETLOC_RETURN_IF_ERROR(Validate(request));
    const double rate_hz = request.rate_hz() > 0 ? request.rate_hz() : kDefaultFleetRateHz;
    while (true) {
      std::vector<v1::SessionSummary> sessions = fleet.sessions().ListRecent();
      std::span rest(sessions);
      do {
        v1::WatchFleetResponse page;
        rest = FillPage(rest, request.page_size(), *page.mutable_sessions());
        page.set_continued(!rest.empty());
        FLEETLOC_RETURN_IF_ERROR(call.Send(page));
      } while (!rest.empty());
      FLEETLOC_RETURN_IF_ERROR(call.Pace(rate_hz));
    }
  }

  absl::Status SendRecording(const std::string& session, Call& call) {
    v1::GetRecordingResponse piece;
    size_t bytes = 0;
    const auto add = [&](v1::RecordedRequest& request) {
      bytes += request.SpaceUsedLong();
      piece.mutable_requests()->Add(std::move(request));
      if (bytes < kPieceBytes) return absl::OkStatus();
      bytes = 0;
      return call.Send(std::exchange(piece, {}));
    };
    FLEETLOC_RETURN_IF_ERROR(fleet.ReadRecording(session, add));
    return bytes == 0 ? absl::OkStatus() : call.Send(piece);
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFleetService(Fleet& fleet, Gate& gate) {
  return std::make_unique<FleetService>(fleet, gate);
}

}  // namespace fleetloc::server
