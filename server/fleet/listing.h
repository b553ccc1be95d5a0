#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/map_catalog.h"
#include "server/store/store.h"

namespace fleetloc::server {

// The summaries of the stored sessions, as they were last read. Thread-safe.
class Listing {
 public:
  Listing(Store& store, const MapCatalog& maps) : store_(store), maps_(maps) {}

  // Reads them again, unless they are younger than `max_age`.
  absl::Status Refresh(absl::Duration max_age = absl::ZeroDuration());
  void Forget(const std::string& session);

  // With those that are in this server's memory, whichever are newer. Ordered by name.
  std::vector<v1::SessionSummary> MergedWith(std::vector<v1::SessionSummary> in_memory) const;

 private:
  Store& store_;
  const MapCatalog& maps_;
  mutable Mutex mutex_;
  absl::Time read_at_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, v1::SessionSummary> stored_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
