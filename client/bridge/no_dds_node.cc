// Takes the place of dds_node.cc in a build without Fast DDS.

#include "client/bridge/dds_node.h"

namespace fleetloc::bridge {

void Publisher::Publish(std::string /*message*/) const {}

bool Publisher::HasSubscribers() const { return false; }

absl::StatusOr<std::unique_ptr<DdsNode>> DdsNode::Join() {
  return absl::UnimplementedError(
      "this build has no ROS 2 bridge; install libfastrtps-dev and build with "
      "-DFLEETLOC_BRIDGE=ON");
}

}  // namespace fleetloc::bridge
