#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetloc::fuzz::ReadLog("\x89MCAP0\r\n", data, size);
  return 0;
}
