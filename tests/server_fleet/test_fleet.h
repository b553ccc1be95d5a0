#pragma once

#include <future>
#include <memory>
#include <string>

#include "server/fleet/fleet.h"
#include "tests/server_support/office_robot.h"
#include "tests/support/checks.h"

namespace fleetloc::server {

// It checkpoints only when a test calls Maintain, unless the settings say otherwise.
class TestFleet : public Fleet {
 public:
  static FleetSettings Manual(FleetSettings settings = {}) {
    settings.checkpoint_interval_s = 3600;
    return settings;
  }

  explicit TestFleet(const std::string& state = ":memory:",
                     const FleetSettings& settings = Manual(), int threads = 2)
      : Fleet(threads, settings,
              test::Must(state.starts_with("redis:") ? OpenRedisStore(state)
                                                     : OpenSqliteStore(state))) {}

  void Maintain() { upkeep().Maintain(); }

  absl::StatusOr<v1::Map> Download(const std::string& map) {
    Lease memory(resources().memory_bytes);
    return maps().shelf().Download(map, memory);
  }

  absl::StatusOr<v1::MapInfo> Describe(const std::string& map) {
    const absl::StatusOr<FoundMap> found = maps().shelf().Find(map);
    if (!found.ok()) return found.status();
    return found->info;
  }

  absl::StatusOr<std::vector<v1::RecordedRequest>> GetRecording(const std::string& session) {
    std::vector<v1::RecordedRequest> requests;
    absl::Status status = ReadRecording(session, [&](const v1::RecordedRequest& request) {
      requests.push_back(request);
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    return requests;
  }

  absl::StatusOr<v1::MapInfo> Load(const std::string& name, const v1::Map& map,
                                   bool new_version = false) {
    v1::LoadMapRequest request;
    request.set_new_version(new_version);
    request.set_name(name);
    *request.mutable_map() = map;
    MapUpload upload(resources());
    if (absl::Status status = upload.Add(request); !status.ok()) return status;
    return editor().Load(upload);
  }

  absl::StatusOr<v1::MapInfo> LoadVersion(const std::string& name, const v1::Map& map) {
    return Load(name, map, /*new_version=*/true);
  }

  // Loads the office, if need be, and resets the robot's session.
  void Start(test::OfficeRobot& robot) {
    if (!Describe(test::kOffice).ok()) test::Must(Load(test::kOffice, test::OfficeMap()));
    robot.set_epoch(test::Must(Reset(robot.ResetRequest())).epoch());
  }

  using Reply = absl::StatusOr<v1::UpdateResponse>;

  std::future<Reply> Send(const v1::UpdateRequest& request, Deadline deadline = Deadline::max()) {
    struct Call {
      v1::UpdateRequest request;
      v1::UpdateResponse response;
      std::promise<Reply> reply;
    };
    const auto call = std::make_shared<Call>(Call{request});
    std::future<Reply> reply = call->reply.get_future();
    Update({call->request, call->response, deadline,
            [call](const absl::Status& status, const Postage&) {
              // A new status, because ThreadSanitizer cannot see the count of a shared one.
              call->reply.set_value(status.ok() ? Reply(call->response)
                                                : absl::Status(status.code(), status.message()));
            }});
    return reply;
  }

  Reply Call(const v1::UpdateRequest& request) { return Send(request).get(); }

  // Returns the last estimate.
  v1::Estimate Drive(test::OfficeRobot& robot, int scans) {
    v1::Estimate estimate;
    for (int i = 0; i < scans; ++i) estimate = test::Must(Call(robot.NextUpdate())).estimate();
    return estimate;
  }
};

// A replay names by its digest the map that the robot knew by name.
inline std::string AsIfOn(const std::string& map, v1::Estimate replayed) {
  replayed.set_map(map);
  return replayed.DebugString();
}

// Occupies every thread of a lane while it lives.
class Blockade {
 public:
  Blockade(ThreadPool& lane, int threads) {
    for (int i = 0; i < threads; ++i) lane.Post([lifted = lifted_] { lifted.wait(); });
  }
  ~Blockade() { lift_.set_value(); }

 private:
  std::promise<void> lift_;
  std::shared_future<void> lifted_ = lift_.get_future();
};

}  // namespace fleetloc::server
