#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetloc::fuzz::ReadLog("SQLite format 3", data, size);
  return 0;
}
