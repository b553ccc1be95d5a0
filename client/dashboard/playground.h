#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "client/sdk/client.h"
#include "client/web/page.pb.h"

namespace fleetloc::dashboard {

class PlaygroundRun;

// Simulated robots, one for each page, that the server localizes like any other. Time passes only
// when a page asks for a step, so a page that is paused or closed costs nothing.
//
// Thread-safe.
class Playground {
 public:
  static constexpr size_t kMaxRuns = 8;

  static void ListScenarios(web::Site& site);

  // Returns ResourceExhausted if kMaxRuns others have made a step in the last few seconds.
  absl::StatusOr<web::StartRunResponse> StartRun(const client::Client& client,
                                                 const web::StartRunRequest& request);

  // Returns NotFound for a run that has made room for another.
  absl::StatusOr<web::Frame> Step(const web::StepRequest& request);

 private:
  struct Entry {
    std::shared_ptr<PlaygroundRun> run;
    std::chrono::steady_clock::time_point last_used;
  };

  absl::Status Add(const std::string& id, std::shared_ptr<PlaygroundRun> run,
                   const std::string& replaced_id);

  std::mutex mutex_;
  std::map<std::string, Entry> runs_;
};

}  // namespace fleetloc::dashboard
