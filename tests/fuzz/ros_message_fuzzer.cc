#include "client/formats/ros/messages.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

// What the bridge takes from the network.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const formats::WireReader reader({reinterpret_cast<const char*>(data), size},
                                   formats::Encoding::kCdr);
  formats::DecodeLaserScan(reader);
  formats::DecodeMultiEchoScan(reader);
  formats::DecodeTf(reader);
  formats::DecodeOdometry(reader);
  formats::DecodePoseEstimate(reader);
  const auto grid = formats::DecodeOccupancyGrid(reader);
  Require(!grid || grid->cells().size() == uint64_t{grid->width()} * grid->height());
  return 0;
}

}  // namespace fleetloc::fuzz
