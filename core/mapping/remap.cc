#include "core/mapping/remap.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/base/status_macros.h"
#include "core/mapping/witness.h"

namespace fleetloc {
namespace {

constexpr int kMostRounds = 5;
// Another round is worth its time while the last one could place this many more scans.
constexpr double kWorthwhileGain = 1.01;

// Gathers evidence against one map, from drives that are localized on another in the same frame.
class Round {
 public:
  Round(const MapLayers& map, const Lattice& lattice,
        std::shared_ptr<const PreparedMap> localized_on, MapEvidence evidence)
      : map_(map),
        lattice_(lattice),
        localized_on_(std::move(localized_on)),
        evidence_(std::move(evidence)) {
    for (auto& [key, block] : evidence_) block.Blank();
  }

  absl::StatusOr<DriveReport> Hear(const RecordedDrive& drive, const std::string& robot,
                                   const v1::Options& options, const Prior& prior) {
    FLEETLOC_ASSIGN_OR_RETURN(Localizer localizer,
                              Localizer::Create(localized_on_, options, 0, prior));
    MapEvidence before = evidence_;
    Witness witness;
    DriveReport report;
    const absl::Status played = drive([&](const Observation& observation) {
      FLEETLOC_RETURN_IF_ERROR(localizer.Update(observation));
      if (observation.scans.empty()) return absl::OkStatus();
      ++report.scan_count;
      report.tracked_count += localizer.estimate().state == State::kTracking;
      Add(witness.Observe(localizer), robot);
      return absl::OkStatus();
    });
    FLEETLOC_RETURN_IF_ERROR(played);
    Add(witness.Finish(), robot);
    if (!report.localized()) evidence_ = std::move(before);
    return report;
  }

  MapEvidence& evidence() { return evidence_; }
  size_t fan_count() const { return fan_count_; }

 private:
  void Add(const std::optional<Pass>& pass, const std::string& robot) {
    if (!pass) return;
    fan_count_ += pass->fans.size();
    const Testimony testimony(*pass, lattice_, robot);
    for (const BlockKey& key : testimony.Blocks()) {
      EvidenceBlock& block = evidence_[key];
      block.Add(key, testimony, map_);
      if (block.empty()) evidence_.erase(key);
    }
  }

  const MapLayers& map_;
  const Lattice& lattice_;
  const std::shared_ptr<const PreparedMap> localized_on_;
  MapEvidence evidence_;
  size_t fan_count_ = 0;
};

MapLayers WithProposal(MapLayers map, Proposal proposal) {
  map.grid = std::move(proposal.grid);
  map.movability = std::move(proposal.movability);
  return map;
}

}  // namespace

absl::StatusOr<Remapped> Remap(const MapLayers& map, std::span<const RecordedDrive> drives,
                               const v1::Options& options, const Prior& prior) {
  if (!map.grid) return absl::FailedPreconditionError("the map has no grid that could be updated");
  FLEETLOC_ASSIGN_OR_RETURN(auto localized_on, PreparedMap::Create(map));
  const Lattice lattice(map.grid->layout);
  Remapped result;
  MapEvidence evidence;
  size_t fan_count = 0;
  for (int number = 1;; ++number) {
    Round round(map, lattice, std::move(localized_on), std::move(evidence));
    for (size_t i = 0; i < drives.size(); ++i) {
      // A drive must not come to localize on walls that it has drawn itself.
      if (number > 1 && !result.drives[i].localized()) continue;
      FLEETLOC_ASSIGN_OR_RETURN(const DriveReport report,
                                round.Hear(drives[i], std::to_string(i), options, prior));
      if (number == 1) result.drives.push_back(report);
    }
    evidence = std::move(round.evidence());
    FLEETLOC_ASSIGN_OR_RETURN(result.proposal,
                              Propose(map, evidence, {.quorum = Quorum::kOnePass}));
    const bool gained =
        round.fan_count() > kWorthwhileGain * std::exchange(fan_count, round.fan_count());
    if (!result.proposal.changed.any() || !gained || number == kMostRounds) return result;
    FLEETLOC_ASSIGN_OR_RETURN(localized_on,
                              PreparedMap::Create(WithProposal(map, result.proposal)));
  }
}

}  // namespace fleetloc
