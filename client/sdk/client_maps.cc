// Client's calls about maps.

#include <algorithm>
#include <utility>

#include "client/sdk/call.h"
#include "client/sdk/client.h"
#include "core/base/status_macros.h"

namespace fleetloc::client {
namespace {

using FleetStub = v1::FleetService::Stub;

// A piece has that many bytes of each of a grid's two layers.
constexpr size_t kCellsPerPiece = 1 << 20;

template <typename Request>
Request ForMap(const std::string& map) {
  Request request;
  request.set_map(map);
  return request;
}

std::string PieceOf(const std::string& layer, size_t start) {
  return layer.substr(std::min(start, layer.size()), kCellsPerPiece);
}

v1::LoadMapRequest FirstPiece(const std::string& name, const v1::Map& map) {
  v1::LoadMapRequest piece;
  piece.set_name(name);
  *piece.mutable_map() = map;
  if (!map.has_grid()) return piece;
  v1::OccupancyGrid& grid = *piece.mutable_map()->mutable_grid();
  for (std::string* layer : {grid.mutable_cells(), grid.mutable_movability()}) {
    layer->resize(std::min(layer->size(), kCellsPerPiece));
    layer->shrink_to_fit();
  }
  return piece;
}

// The version after `expected_version`, if this caller made it for that cause.
absl::StatusOr<v1::MapVersion> OwnVersionAfter(const Client& client, const std::string& name,
                                               uint32_t expected_version,
                                               v1::MapVersion::Cause cause) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetCallerResponse caller, client.GetCaller());
  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetMapHistoryResponse history, client.GetMapHistory(name));
  for (const v1::MapVersion& version : history.versions()) {
    if (version.version() == expected_version + 1 && version.cause() == cause &&
        version.author() == caller.name()) {
      return version;
    }
  }
  return absl::NotFoundError("someone else made the next version");
}

template <typename Request, typename Response>
absl::StatusOr<Response> MakeVersionOnce(const Client& client, FleetStub& stub,
                                         grpc::Status (FleetStub::*method)(grpc::ClientContext*,
                                                                           const Request&,
                                                                           Response*),
                                         Request request, v1::MapVersion::Cause cause) {
  if (request.expected_version() == 0) {
    FLEETLOC_ASSIGN_OR_RETURN(const v1::GetMapHistoryResponse history,
                              client.GetMapHistory(request.map()));
    if (history.versions().empty()) return absl::InternalError("the server sent no version");
    request.set_expected_version(history.versions().rbegin()->version());
  }
  Response response;
  int attempts = 0;
  absl::Status status = Call(client).Transfer().Run([&](grpc::ClientContext& context) {
    ++attempts;
    return (stub.*method)(&context, request, &response);
  });
  if (status.ok()) return response;
  if (!absl::IsAborted(status) || attempts == 1) return status;

  // An earlier attempt may have taken effect, and only its reply was lost.
  const absl::StatusOr<v1::MapVersion> made =
      OwnVersionAfter(client, request.map(), request.expected_version(), cause);
  if (!made.ok()) return status;
  *response.mutable_version() = *made;
  FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_map(), client.DescribeMap(request.map()));
  return response;
}

}  // namespace

absl::StatusOr<v1::MapInfo> Client::LoadMap(const std::string& name, const v1::Map& map) const {
  return Upload(name, map, /*new_version=*/false);
}

absl::StatusOr<v1::MapInfo> Client::LoadMapVersion(const std::string& name,
                                                   const v1::Map& map) const {
  return Upload(name, map, /*new_version=*/true);
}

absl::StatusOr<v1::MapInfo> Client::Upload(const std::string& name, const v1::Map& map,
                                           bool new_version) const {
  v1::LoadMapRequest first = FirstPiece(name, map);
  first.set_new_version(new_version);
  const v1::OccupancyGrid& grid = map.grid();
  const size_t longest = std::max(grid.cells().size(), grid.movability().size());
  v1::LoadMapResponse response;
  FLEETLOC_RETURN_IF_ERROR(Call(*this).Transfer().Run([&](grpc::ClientContext& context) {
    const auto writer = stubs_->localization.LoadMap(&context, &response);
    bool open = writer->Write(first);
    v1::LoadMapRequest piece;
    for (size_t sent = kCellsPerPiece; open && sent < longest; sent += kCellsPerPiece) {
      piece.set_more_cells(PieceOf(grid.cells(), sent));
      piece.set_more_movability(PieceOf(grid.movability(), sent));
      open = writer->Write(piece);
    }
    writer->WritesDone();
    return writer->Finish();
  }));
  return response.map();
}

absl::StatusOr<v1::Map> Client::GetMap(const std::string& map) const {
  return GetMapVersion(ForMap<v1::GetMapRequest>(map));
}

absl::StatusOr<v1::Map> Client::GetMapVersion(const v1::GetMapRequest& request) const {
  v1::Map whole;
  const auto append = [&](v1::GetMapResponse& piece, bool first) {
    if (first) whole = std::move(*piece.mutable_map());
    if (whole.has_grid()) {
      whole.mutable_grid()->mutable_cells()->append(piece.more_cells());
      whole.mutable_grid()->mutable_movability()->append(piece.more_movability());
    }
    return true;
  };
  FLEETLOC_RETURN_IF_ERROR(
      Call(*this).Transfer().Stream(stubs_->fleet, &FleetStub::GetMap, request, append));
  return whole;
}

absl::StatusOr<v1::MapInfo> Client::DescribeMap(const std::string& map) const {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::DescribeMapResponse response,
                            Call(*this).Unary(stubs_->fleet, &FleetStub::DescribeMap,
                                              ForMap<v1::DescribeMapRequest>(map)));
  return response.map();
}

absl::StatusOr<v1::ListMapsResponse> Client::ListMaps() const {
  return Call(*this).Unary(stubs_->fleet, &FleetStub::ListMaps, v1::ListMapsRequest());
}

absl::Status Client::DeleteMap(const std::string& map) const {
  return Call(*this)
      .Unary(stubs_->fleet, &FleetStub::DeleteMap, ForMap<v1::DeleteMapRequest>(map))
      .status();
}

absl::StatusOr<v1::GetMapChangesResponse> Client::GetMapChanges(const std::string& map) const {
  return Call(*this).Unary(stubs_->fleet, &FleetStub::GetMapChanges,
                           ForMap<v1::GetMapChangesRequest>(map));
}

absl::StatusOr<v1::GetMapHistoryResponse> Client::GetMapHistory(const std::string& name) const {
  return Call(*this).Unary(stubs_->fleet, &FleetStub::GetMapHistory,
                           ForMap<v1::GetMapHistoryRequest>(name));
}

absl::StatusOr<v1::PublishMapResponse> Client::PublishMap(v1::PublishMapRequest request) const {
  return MakeVersionOnce(*this, stubs_->fleet, &FleetStub::PublishMap, std::move(request),
                         v1::MapVersion::CAUSE_PUBLISH);
}

absl::StatusOr<v1::RollBackMapResponse> Client::RollBackMap(v1::RollBackMapRequest request) const {
  return MakeVersionOnce(*this, stubs_->fleet, &FleetStub::RollBackMap, std::move(request),
                         v1::MapVersion::CAUSE_ROLLBACK);
}

}  // namespace fleetloc::client
