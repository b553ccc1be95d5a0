#include "client/formats/config/config_file.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  formats::ReadConfigFile(Save("config.yaml", AsText(data, size))).IgnoreError();
  return 0;
}

}  // namespace fleetloc::fuzz
