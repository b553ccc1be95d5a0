#pragma once

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "fleetloc/v1/localization.pb.h"
#include "server/fleet/call_queue.h"

namespace fleetloc::server {

// Pays for an update's request and reply. The transport keeps it until the reply has left, which it
// never does for a caller that does not read.
struct Postage {
  // The owner of the allowance that `request` may be from.
  std::shared_ptr<CallQueue> queue;
  Lease request;
  Lease reply;
};

// The request and the response must live until `done` is called, which may be on any thread.
struct UpdateCall {
  const v1::UpdateRequest& request;
  v1::UpdateResponse& response;
  Deadline deadline;
  std::function<void(const absl::Status&, Postage)> done;
  // Optional. Any thread may ask it, until `done` is called.
  std::function<bool()> is_cancelled;
};

// Takes a validated update through its session's queue and the lanes. Never blocks.
void StartUpdate(UpdateCall call, std::shared_ptr<CallQueue> queue, Resources& resources);

}  // namespace fleetloc::server
