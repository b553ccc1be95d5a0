#include "client/formats/map/image.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto image = formats::DecodeImage(AsText(data, size));
  Require(!image.ok() || image->grey.size() == size_t{image->width} * image->height);
  return 0;
}

}  // namespace fleetloc::fuzz
