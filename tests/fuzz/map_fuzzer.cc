#include "client/formats/map/map_file.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The input names the image, and must not reach outside the folder.
  const std::string text = AsText(data, size);
  if (text.find_first_of(std::string("/\\\0", 3)) != std::string::npos) return -1;
  [[maybe_unused]] static const std::string kImage = Save("map.pgm", "P5 2 2 255 \x01\x50\xCD\xFE");
  const auto file = formats::ReadMap(Save("map.yaml", text));
  if (!file.ok()) return 0;
  const std::string copy = Save("copy.yaml", "");
  Require(formats::WriteMap(file->map, copy).ok());
  const auto again = formats::ReadMap(copy);
  Require(again.ok() && again->map.grid().cells() == file->map.grid().cells() &&
          again->map.grid().movability() == file->map.grid().movability() &&
          again->map.landmarks_size() == file->map.landmarks_size());
  return 0;
}

}  // namespace fleetloc::fuzz
