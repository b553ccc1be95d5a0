#include "server/fleet/map_editor.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/base/periodic.h"
#include "server/fleet/evidence_rows.h"
#include "server/fleet/messages.h"
#include "server/fleet/succession.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {
namespace {

v1::MapVersion VersionBy(v1::MapVersion::Cause cause, const std::string& author) {
  v1::MapVersion version;
  version.set_cause(cause);
  version.set_author(author);
  return version;
}

bool HasGrid(const NamedMap& map) { return map.info.width() > 0; }

absl::Status CheckHasGrid(const NamedMap& map) {
  if (HasGrid(map)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(Named("map", map.name()), " has no grid, and scans can only mend a grid"));
}

absl::Status CheckExpected(const NamedMap& map, uint32_t expected_version) {
  if (expected_version == 0 || expected_version == map.info.version()) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("expected_version is ", expected_version, ", but ",
                                         Named("map", map.name()), " is at version ",
                                         map.info.version()));
}

// So that one rollback after another goes further back, instead of undoing the last.
absl::StatusOr<v1::MapVersion> VersionBeforeContent(const NamedMap& map) {
  uint32_t origin = map.info.version();
  while (const uint32_t restored =
             map.FindVersion(origin).value_or(v1::MapVersion()).restored_version()) {
    origin = restored;
  }
  if (origin > 1) return map.FindVersion(origin - 1);
  return absl::FailedPreconditionError(absl::StrCat(
      Named("map", map.name()), " has the content of version 1, and there is none before that"));
}

template <typename Response>
Response OutcomeOf(const NamedMap& before, const NamedMap& after) {
  Response response;
  *response.mutable_map() = after.info;
  if (after.info.version() != before.info.version()) *response.mutable_version() = after.present();
  return response;
}

}  // namespace

MapEditor::MapEditor(Resources& resources, MapCatalog& maps, EvidenceKeeper& evidence)
    : resources_(resources), maps_(maps), evidence_(evidence) {
  if (const double interval_s = resources.settings.publish_interval_s; interval_s > 0) {
    scheduler_ = Repeat(std::chrono::duration<double>(std::clamp(interval_s / 4, 0.01, 1.0)),
                        [this] { PublishIfDue(); });
  }
}

absl::StatusOr<v1::MapInfo> MapEditor::Load(const MapUpload& upload, const std::string& author) {
  FLEETLOC_RETURN_IF_ERROR(upload.CheckComplete());
  const v1::MapVersion version = VersionBy(v1::MapVersion::CAUSE_UPLOAD, author);
  if (!upload.is_new_version()) {
    FLEETLOC_ASSIGN_OR_RETURN(const NamedMap loaded,
                              maps_.Load(upload.name(), upload.map(), version));
    return loaded.info;
  }
  const MutexLock lock(editing_);
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap base, maps_.shelf().FindName(upload.name()));
  FLEETLOC_RETURN_IF_ERROR(CheckUpload(base, upload.map()));
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap loaded, AddVersion(base, upload.map(), version));
  return loaded.info;
}

absl::StatusOr<v1::PublishMapResponse> MapEditor::Publish(const v1::PublishMapRequest& request,
                                                          const std::string& author,
                                                          Deadline deadline) {
  FLEETLOC_RETURN_IF_ERROR(Validate(request));
  std::vector<Polygon> areas;
  for (const v1::Polygon& area : request.areas()) areas.push_back(FromProto(area));
  const MutexLock lock(editing_);
  FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap base, maps_.shelf().FindName(request.map()));
  FLEETLOC_RETURN_IF_ERROR(CheckExpected(base, request.expected_version()));
  FLEETLOC_ASSIGN_OR_RETURN(
      const NamedMap published,
      PublishDraft(base, areas, VersionBy(v1::MapVersion::CAUSE_PUBLISH, author)));
  return OutcomeOf<v1::PublishMapResponse>(base, published);
}

absl::StatusOr<v1::RollBackMapResponse> MapEditor::RollBack(const v1::RollBackMapRequest& request,
                                                            const std::string& author,
                                                            Deadline deadline) {
  const MutexLock lock(editing_);
  FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap base, maps_.shelf().FindName(request.map()));
  FLEETLOC_RETURN_IF_ERROR(CheckExpected(base, request.expected_version()));
  FLEETLOC_ASSIGN_OR_RETURN(
      const v1::MapVersion restored,
      request.version() == 0 ? VersionBeforeContent(base) : base.FindVersion(request.version()));
  Lease memory(resources_.memory_bytes);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, maps_.shelf().Download(restored.digest(), memory));
  // With its serialized form.
  FLEETLOC_RETURN_IF_ERROR(memory.Reserve(2 * map.ByteSizeLong()));
  v1::MapVersion version = VersionBy(v1::MapVersion::CAUSE_ROLLBACK, author);
  version.set_restored_version(restored.version());
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap now, AddVersion(base, map, std::move(version)));
  return OutcomeOf<v1::RollBackMapResponse>(base, now);
}

absl::StatusOr<v1::GetMapHistoryResponse> MapEditor::History(const std::string& name) const {
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap map, maps_.shelf().FindName(name));
  v1::GetMapHistoryResponse response;
  *response.mutable_versions() = map.history.versions();
  return response;
}

absl::StatusOr<v1::GetMapChangesResponse> MapEditor::Changes(const std::string& map,
                                                             Deadline deadline) {
  v1::GetMapChangesResponse response;
  response.set_patch_side_m(ChangedPatch::kSideM);
  const MutexLock lock(looking_);
  FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
  const absl::StatusOr<FoundMap> found = maps_.shelf().Find(map);
  // A deleted map that sessions still run on has no evidence.
  if (absl::IsNotFound(found.status()) && maps_.shelf().ContentRow(map).ok()) return response;
  FLEETLOC_RETURN_IF_ERROR(found.status());
  response.set_version(found->owner.info.version());

  FLEETLOC_ASSIGN_OR_RETURN(const Draft draft, MakeDraft(found->owner, {}));
  if (const auto& grid = draft.present->prepared->cell_layers().grid)
    response.set_resolution_m(grid->layout.resolution_m);
  Fill(draft.proposal.changed, *response.mutable_changed());
  for (const ChangedPatch& patch : draft.proposal.patches) Fill(patch, *response.add_patches());
  return response;
}

absl::StatusOr<v1::Map> MapEditor::Download(const v1::GetMapRequest& request, Lease& memory,
                                            Deadline deadline) {
  const MapShelf& shelf = maps_.shelf();
  if (request.proposed()) {
    const MutexLock lock(looking_);
    FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
    FLEETLOC_ASSIGN_OR_RETURN(const NamedMap map, shelf.FindName(request.map()));
    FLEETLOC_RETURN_IF_ERROR(CheckHasGrid(map));
    FLEETLOC_ASSIGN_OR_RETURN(const Draft draft, MakeDraft(map, {}));
    return ProposedMap(draft, memory);
  }
  if (request.version() == 0) return shelf.Download(request.map(), memory);
  FLEETLOC_ASSIGN_OR_RETURN(const NamedMap map, shelf.FindName(request.map()));
  FLEETLOC_ASSIGN_OR_RETURN(const v1::MapVersion version, map.FindVersion(request.version()));
  return shelf.Download(version.digest(), memory);
}

absl::StatusOr<MapEditor::Draft> MapEditor::MakeDraft(const NamedMap& map,
                                                      std::span<const Polygon> areas) {
  if (resources_.stopping) return ShuttingDown();
  Draft draft{.memory = Lease(resources_.memory_bytes, Need::kExtra)};
  FLEETLOC_ASSIGN_OR_RETURN(draft.present, maps_.Open(map));
  const MapLayers& layers = draft.present->prepared->cell_layers();
  if (!layers.grid) return draft;
  evidence_.Flush();
  FLEETLOC_ASSIGN_OR_RETURN(const GatheredEvidence evidence,
                            EvidenceRows(map.name(), map.lineage(), layers, resources_).Read());
  if (evidence.blocks.empty()) return draft;

  const size_t max_cells = resources_.settings.max_map_cells;
  const size_t cells = std::min(MostProposedCells(layers.grid->layout, evidence.blocks), max_cells);
  FLEETLOC_RETURN_IF_ERROR(draft.memory.Reserve(cells * Proposal::kPeakBytesPerCell));
  absl::StatusOr<Proposal> proposal;
  resources_.lanes.heavy.Run(
      [&] { proposal = Propose(layers, evidence.blocks, {evidence.quorum, areas, max_cells}); });
  if (absl::IsResourceExhausted(proposal.status())) {
    return absl::ResourceExhaustedError(
        absl::StrCat(proposal.status().message(), " (--max-map-cells)"));
  }
  FLEETLOC_ASSIGN_OR_RETURN(draft.proposal, std::move(proposal));
  return draft;
}

absl::StatusOr<v1::Map> MapEditor::ProposedMap(const Draft& draft, Lease& memory) const {
  FLEETLOC_ASSIGN_OR_RETURN(v1::Map map, ContentOf(draft.present->row, memory));
  const Proposal& proposal = draft.proposal;
  if (!proposal.changed.any()) return map;
  FLEETLOC_RETURN_IF_ERROR(
      memory.Reserve(map.ByteSizeLong() + proposal.grid.cells.size() + proposal.movability.size()));
  Apply(proposal, map);
  return map;
}

absl::StatusOr<NamedMap> MapEditor::PublishDraft(const NamedMap& base,
                                                 std::span<const Polygon> areas,
                                                 v1::MapVersion version) {
  FLEETLOC_RETURN_IF_ERROR(CheckHasGrid(base));
  FLEETLOC_ASSIGN_OR_RETURN(Draft draft, MakeDraft(base, areas));
  if (!draft.proposal.changed.any()) return base;
  Fill(draft.proposal.changed, *version.mutable_changed());
  Lease memory(resources_.memory_bytes);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ProposedMap(draft, memory));
  draft = {};
  // With its serialized form.
  FLEETLOC_RETURN_IF_ERROR(memory.Reserve(2 * map.ByteSizeLong()));
  return AddVersion(base, map, std::move(version));
}

absl::Status MapEditor::CheckUpload(const NamedMap& base, const v1::Map& map) {
  const absl::StatusOr<std::shared_ptr<LoadedMap>> present = maps_.Open(base);
  // A new version is a cure for a damaged one.
  if (absl::IsDataLoss(present.status())) return absl::OkStatus();
  FLEETLOC_RETURN_IF_ERROR(present.status());
  FLEETLOC_ASSIGN_OR_RETURN(const Lease memory,
                            Lease::Take(resources_.memory_bytes, map.ByteSizeLong()));
  const MapLayers layers = LayersOf(map);
  FLEETLOC_RETURN_IF_ERROR(PreparedMap::PeakBytes(layers).status());
  return CheckCanSucceed((*present)->prepared->layers(), layers);
}

absl::StatusOr<NamedMap> MapEditor::AddVersion(const NamedMap& base, const v1::Map& map,
                                               v1::MapVersion version) {
  // What was seen before the change is held against the version that it was seen on.
  evidence_.Flush();
  FLEETLOC_ASSIGN_OR_RETURN(NamedMap now, maps_.AddVersion(base, map, std::move(version)));
  if (now.info.version() == base.info.version()) return now;
  Log(LogLevel::kInfo, "new map version",
      {{"map", now.name()}, {"version", absl::StrCat(now.info.version())}});
  // Evidence that is left only takes room until the next version.
  if (const std::optional<PresentMap> present = maps_.Present(now.name(), now.lineage())) {
    EvidenceRows(now.name(), now.lineage(), present->loaded->prepared->cell_layers(), resources_)
        .Prune()
        .IgnoreError();
  }
  return now;
}

// A name that has had a version in this period is left alone. So of all replicas only one
// publishes, and the schedule does not undo a rollback at once.
void MapEditor::PublishIfDue() {
  const absl::Duration interval = absl::Seconds(resources_.settings.publish_interval_s);
  const auto period_of = [&](absl::Time time) { return (time - absl::UnixEpoch()) / interval; };
  const int64_t period = period_of(absl::Now());
  if (period == published_period_) return;
  const absl::StatusOr<std::vector<NamedMap>> names = maps_.shelf().Names();
  if (!names.ok()) return;
  published_period_ = period;
  for (const NamedMap& map : *names) {
    if (resources_.stopping) return;
    if (!HasGrid(map) || period_of(TimeOf(map.present().time())) >= period) continue;
    const MutexLock lock(editing_);
    const absl::Status status =
        PublishDraft(map, {}, VersionBy(v1::MapVersion::CAUSE_SCHEDULE, "")).status();
    if (status.ok() || absl::IsAborted(status)) continue;
    Log(LogLevel::kWarning, "cannot publish on schedule",
        {{"map", map.name()}, {"error", status.message()}});
  }
}

}  // namespace fleetloc::server
