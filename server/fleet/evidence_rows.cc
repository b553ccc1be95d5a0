#include "server/fleet/evidence_rows.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "proto/digest.h"

namespace fleetloc::server {
namespace {

// Few enough that a reset does not wait long behind them for the store.
constexpr size_t kBlocksPerCommit = 32;
// A row, its bytes, its block, and the bytes that result.
constexpr int64_t kWorkingBytes = 4 * EvidenceBlock::kMaxBytes;
// Each conflict means that another replica has got through.
constexpr int kMostAttempts = 32;
// A robot that has been away for longer cannot be waited for to confirm what another has seen.
constexpr int64_t kLongestAbsenceS = 14 * 24 * 3600;
constexpr int64_t kWitnessRefreshS = 3600;
// Listings leave out rows without a summary.
constexpr char kEvidenceSummary[] = "e";

// Keys are NAME/LATTICE/ROW,COLUMN and NAME/robots, with hashes for names and lattices.
std::string HashedPart(const std::string& text) { return Sha256(text).substr(0, 16) + "/"; }

std::string PrefixOf(const std::string& name, const std::string& lineage) {
  return HashedPart(absl::StrCat(name, "\n", lineage));
}

EvidenceBlock BlockFrom(const std::string& bytes) {
  if (bytes.empty()) return {};
  absl::StatusOr<EvidenceBlock> block = EvidenceBlock::Parse(bytes);
  return block.ok() ? *std::move(block) : EvidenceBlock();
}

std::string UnsealedOrEmpty(const Row& row) {
  if (UnsealedSize(row.body) > 2 * EvidenceBlock::kMaxBytes) return "";
  return Unseal(row.body).value_or("");
}

stored::Witnesses WitnessesFrom(const std::string& bytes) {
  stored::Witnesses witnesses;
  if (!witnesses.ParseFromString(bytes)) witnesses.Clear();
  return witnesses;
}

// Returns whether anything has changed, which it seldom has however many robots there are.
bool NoteWitness(const std::string& session, int64_t now_s, stored::Witnesses& witnesses) {
  using Robot = stored::Witnesses::Robot;
  auto& robots = *witnesses.mutable_robots();
  auto entry = std::ranges::find(robots, session, &Robot::session);
  if (entry == robots.end()) {
    if (robots.size() < 2) robots.Add();
    entry = std::ranges::min_element(robots, {}, &Robot::unix_time_s);
  }
  if (now_s - entry->unix_time_s() < kWitnessRefreshS) return false;
  entry->set_session(session);
  entry->set_unix_time_s(now_s);
  return true;
}

Quorum QuorumOf(const stored::Witnesses& witnesses) {
  const auto& robots = witnesses.robots();
  const bool has_two = robots.size() == 2 && std::abs(robots[0].unix_time_s() -
                                                      robots[1].unix_time_s()) < kLongestAbsenceS;
  return has_two ? Quorum::kTwoRobots : Quorum::kTwoPasses;
}

}  // namespace

EvidenceRows::EvidenceRows(const std::string& name, const std::string& lineage,
                           const MapLayers& map, Resources& resources)
    : map_(map),
      resources_(resources),
      store_(*resources.store),
      name_prefix_(PrefixOf(name, lineage)),
      lattice_prefix_(name_prefix_ + HashedPart(map.grid ? Lattice(map.grid->layout).Id() : "")),
      robots_key_(name_prefix_ + "robots") {}

absl::Status EvidenceRows::Add(std::span<const Testimony> testimonies,
                               const std::set<std::string>& robots) {
  // First, so that no proposal holds their evidence against too low a quorum.
  FLEETLOC_RETURN_IF_ERROR(NoteRobots(robots));
  std::map<BlockKey, std::vector<const Testimony*>> by_block;
  for (const Testimony& testimony : testimonies) {
    for (const BlockKey& block : testimony.Blocks()) by_block[block].push_back(&testimony);
  }
  std::vector<BlockKey> blocks;
  blocks.reserve(by_block.size());
  for (const auto& [block, unused] : by_block) blocks.push_back(block);
  return AmendBlocks(blocks, [&](const BlockKey& key, EvidenceBlock& block) {
    bool changed = false;
    for (const Testimony* testimony : by_block[key]) changed |= block.Add(key, *testimony, map_);
    return changed;
  });
}

absl::Status EvidenceRows::Prune() {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, store_.List(Table::kEvidence));
  std::vector<BlockKey> blocks;
  for (const Row& row : rows) {
    if (const std::optional<BlockKey> block = BlockOf(row)) {
      blocks.push_back(*block);
    } else if (row.key.starts_with(name_prefix_) && row.key != robots_key_) {
      FLEETLOC_RETURN_IF_ERROR(store_.Erase(Table::kEvidence, row));
    }
  }
  return AmendBlocks(
      blocks, [&](const BlockKey& key, EvidenceBlock& block) { return block.Prune(key, map_); });
}

absl::StatusOr<GatheredEvidence> EvidenceRows::Read() const {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, store_.List(Table::kEvidence));
  GatheredEvidence evidence{.memory = Lease(resources_.memory_bytes, Need::kExtra)};
  int64_t held_bytes = 0;
  for (const Row& row : rows) {
    const std::optional<BlockKey> key = BlockOf(row);
    if (!key) continue;
    FLEETLOC_RETURN_IF_ERROR(evidence.memory.Reserve(held_bytes + kWorkingBytes));
    FLEETLOC_ASSIGN_OR_RETURN(const std::string bytes, BytesOf(row.key));
    EvidenceBlock block = BlockFrom(bytes);
    if (block.empty()) continue;
    held_bytes += block.MemoryBytes();
    evidence.blocks.emplace(*key, std::move(block));
  }
  evidence.memory.Settle(held_bytes);
  FLEETLOC_ASSIGN_OR_RETURN(const std::string witnesses, BytesOf(robots_key_));
  evidence.quorum = QuorumOf(WitnessesFrom(witnesses));
  return evidence;
}

absl::Status EvidenceRows::EraseUnnamed(Store& store, const MapShelf& shelf) {
  // In this order, since a name is there before its evidence.
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, store.List(Table::kEvidence));
  if (rows.empty()) return absl::OkStatus();
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<NamedMap> names, shelf.Names());
  std::set<std::string> prefixes;
  for (const NamedMap& map : names) prefixes.insert(PrefixOf(map.name(), map.lineage()));
  for (const Row& row : rows) {
    if (prefixes.contains(row.key.substr(0, row.key.find('/') + 1))) continue;
    FLEETLOC_RETURN_IF_ERROR(store.Erase(Table::kEvidence, row));
  }
  return absl::OkStatus();
}

absl::Status EvidenceRows::Amend(std::span<const std::string> keys, Amendment amend) {
  Lease memory(resources_.memory_bytes, Need::kExtra);
  std::vector<size_t> pending(keys.size());
  std::ranges::iota(pending, 0);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    std::vector<Write> writes;
    std::vector<size_t> amended;
    int64_t held_bytes = 0;
    for (const size_t index : pending) {
      FLEETLOC_RETURN_IF_ERROR(memory.Reserve(held_bytes + 2 * kWorkingBytes));
      FLEETLOC_ASSIGN_OR_RETURN(const Row row, store_.Get(Table::kEvidence, keys[index]));
      const std::optional<std::string> bytes = amend(index, UnsealedOrEmpty(row));
      if (!bytes) continue;
      writes.push_back(
          {{row.key, NewGeneration(), kEvidenceSummary, Seal(*bytes)}, row.generation});
      amended.push_back(index);
      // The store makes two copies of what it writes.
      held_bytes += 3 * writes.back().row.body.size();
    }
    if (writes.empty()) return absl::OkStatus();
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<bool> written,
                              store_.Commit(Table::kEvidence, writes, Durability::kSurvivesCrash));
    pending.clear();
    for (size_t i = 0; i < amended.size(); ++i) {
      if (!written[i]) pending.push_back(amended[i]);
    }
  }
  if (pending.empty()) return absl::OkStatus();
  return absl::UnavailableError("other replicas keep changing the same evidence");
}

absl::Status EvidenceRows::AmendBlocks(
    std::span<const BlockKey> blocks,
    absl::FunctionRef<bool(const BlockKey&, EvidenceBlock&)> amend) {
  for (size_t first = 0; first < blocks.size(); first += kBlocksPerCommit) {
    const auto some = blocks.subspan(first, std::min(kBlocksPerCommit, blocks.size() - first));
    std::vector<std::string> keys;
    for (const BlockKey& block : some) keys.push_back(KeyOf(block));
    FLEETLOC_RETURN_IF_ERROR(Amend(keys, [&](size_t index, const std::string& bytes) {
      EvidenceBlock block = BlockFrom(bytes);
      return amend(some[index], block) ? std::optional(block.Serialize()) : std::nullopt;
    }));
  }
  return absl::OkStatus();
}

absl::Status EvidenceRows::NoteRobots(const std::set<std::string>& robots) {
  const int64_t now_s = absl::ToUnixSeconds(absl::Now());
  return Amend({&robots_key_, 1}, [&](size_t /*index*/, const std::string& bytes) {
    stored::Witnesses witnesses = WitnessesFrom(bytes);
    bool changed = false;
    for (const std::string& robot : robots) changed |= NoteWitness(robot, now_s, witnesses);
    return changed ? std::optional(witnesses.SerializeAsString()) : std::nullopt;
  });
}

absl::StatusOr<std::string> EvidenceRows::BytesOf(const std::string& key) const {
  FLEETLOC_ASSIGN_OR_RETURN(const Row row, store_.Get(Table::kEvidence, key));
  return UnsealedOrEmpty(row);
}

std::string EvidenceRows::KeyOf(const BlockKey& block) const {
  return absl::StrCat(lattice_prefix_, block.row, ",", block.column);
}

std::optional<BlockKey> EvidenceRows::BlockOf(const Row& row) const {
  if (!row.key.starts_with(lattice_prefix_)) return std::nullopt;
  const std::pair<std::string, std::string> numbers =
      absl::StrSplit(row.key.substr(lattice_prefix_.size()), ',');
  BlockKey block;
  if (!absl::SimpleAtoi(numbers.first, &block.row) ||
      !absl::SimpleAtoi(numbers.second, &block.column)) {
    return std::nullopt;
  }
  return block;
}

}  // namespace fleetloc::server
