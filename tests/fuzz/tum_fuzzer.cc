#include "client/formats/log/tum.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto poses = formats::ReadTum(Save("run.tum", AsText(data, size)));
  Require(!poses.ok() || poses->front().stamp_s <= poses->back().stamp_s);
  return 0;
}

}  // namespace fleetloc::fuzz
