#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/base/mutex.h"
#include "server/fleet/listing.h"
#include "server/fleet/session.h"

namespace fleetloc::server {

// The sessions by name. Thread-safe.
class SessionTable {
 public:
  SessionTable(Resources& resources, MapCatalog& maps)
      : resources_(resources), maps_(maps), listing_(*resources.store, maps) {}

  // Makes an entry for any name. Whether the session exists is for the store to say.
  std::shared_ptr<Session> Entry(const std::string& name);
  // Null if there is none.
  std::shared_ptr<Session> FindEntry(const std::string& name) const;
  std::vector<std::shared_ptr<Session>> Entries() const;
  // Drops the entries that have neither a filter nor a call.
  void Prune();

  std::vector<v1::SessionSummary> InMemory() const;
  // All sessions, on any replica, ordered by name.
  absl::StatusOr<std::vector<v1::SessionSummary>> List();
  // The same for those who ask often. What is not in this server's memory may be a second old, or
  // older while the store is out of reach.
  std::vector<v1::SessionSummary> ListRecent();
  // Of all content that a session runs on or has in its flight recording, on any replica.
  absl::StatusOr<std::set<std::string>> DigestsInUse() const;
  // For a session that was deleted.
  void Unlist(const std::string& name) { listing_.Forget(name); }

 private:
  Resources& resources_;
  MapCatalog& maps_;
  Listing listing_;
  mutable Mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Session>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
