#include "client/formats/config/amcl_params.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto params = formats::ReadAmclParams(Save("params.yaml", AsText(data, size)));
  if (!params.ok()) return 0;
  Require(params->options.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH);
  Require(formats::ReadAmclParams(Save("export.yaml", formats::FormatAmclParams(params->options)))
              .ok());
  return 0;
}

}  // namespace fleetloc::fuzz
