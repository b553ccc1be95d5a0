#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetloc::server {

// Raised when an older build would misread what this one writes. A store of an earlier version is
// marked with this one when it is opened; its rows stay as they are.
inline constexpr int kStoreFormatVersion = 2;

enum class Table {
  // Each name's history and present content.
  kMaps,
  // Earlier versions, and deleted maps that sessions still run on, by digest.
  kRetiredMaps,
  kSessions,
  kEvidence,
};

// Marks who wrote a row. Generations are random, so none comes back after a row is deleted.
using Generation = int64_t;
inline constexpr Generation kNoRow = 0;
Generation NewGeneration();

// A row that is deleted stays as a tombstone, which has no summary. So a key without any row was
// never written, or the store has lost it.
struct Row {
  bool exists() const { return !summary.empty(); }

  std::string key;
  Generation generation = kNoRow;
  // The small part, which listings include.
  std::string summary;
  std::string body;
};

// Takes effect only if the stored row has the generation `replaces` or that of `row`, or is
// missing. This fences off a writer whose row another has taken over, and makes a write safe to
// repeat.
struct Write {
  Row row;
  Generation replaces = kNoRow;
};

enum class Durability {
  kSurvivesCrash,
  // Also waits for the disk.
  kSurvivesPowerCut,
};

// What has happened to the sessions of a store that replicas share.
struct Changes {
  // The rows that got a new generation, without summaries and bodies.
  std::vector<Row> rows;
  // Any row may have changed unseen, as when the store has come back empty.
  bool incomplete = false;
};

// State that outlives the process. Thread-safe; every call blocks.
//
// Errors are Unavailable for a store out of reach, ResourceExhausted for a full one and DataLoss
// for a damaged one.
class Store {
 public:
  virtual ~Store() = default;

  // A missing row has the generation kNoRow.
  virtual absl::StatusOr<Row> Get(Table table, const std::string& key) = 0;
  // Without bodies and tombstones, in any order.
  virtual absl::StatusOr<std::vector<Row>> List(Table table) = 0;
  // Tells for each write whether it took effect.
  virtual absl::StatusOr<std::vector<bool>> Commit(Table table, std::span<const Write> writes,
                                                   Durability durability) = 0;
  // Does nothing unless the stored row has the generation of `row`. Leaves no tombstone, and need
  // not survive a power cut.
  virtual absl::Status Erase(Table table, const Row& row) = 0;

  // Whether other servers may be using it too.
  virtual bool shared() const { return false; }
  // Since the last call. It waits behind no other call, and one thread at a time may make it.
  virtual absl::StatusOr<Changes> TakeChanges() { return Changes(); }

  // Commits one write for good. Returns Unavailable if another writer came first.
  absl::Status Put(Table table, const Write& write);

  // False from a failure to reach the store until the next success.
  bool reachable() const { return reachable_; }

  // For a server that must stop: from now on, a write that would wait long for a disk fails.
  void LosePatience() { patient_ = false; }

 protected:
  static const char* NameOf(Table table);

  std::atomic<bool> reachable_ = true;
  std::atomic<bool> patient_ = true;
};

// Keeps fleetloc.db in `folder`, which is created, and locked against other servers. With
// ":memory:" it keeps no file.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder);

// `url` is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. A Redis that shows no way of keeping
// its data is refused, unless it is `trusted` to have one. Waits while Redis loads its data.
absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const std::string& url, bool trusted = false);

// Compresses a row's value and adds a checksum, which neither kind of store has.
std::string Seal(absl::string_view bytes);
// Returns DataLoss for anything that Seal did not make.
absl::StatusOr<std::string> Unseal(absl::string_view sealed);
// Of what Unseal will return; zero if that is plainly an error.
size_t UnsealedSize(absl::string_view sealed);

}  // namespace fleetloc::server
