#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetloc::fuzz::ReadLog("#ROSBAG V2.0\n", data, size);
  return 0;
}
