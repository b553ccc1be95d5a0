#include "client/formats/map/movability_image.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace fleetloc::formats {

std::string MovabilityOf(GreyImage image) {
  std::string percents = std::move(image.grey);
  for (char& pixel : percents) {
    pixel = static_cast<char>(((255 - static_cast<uint8_t>(pixel)) * 100 + 127) / 255);
  }
  for (size_t i = 0; i < image.transparent.size(); ++i) {
    if (image.transparent[i]) percents[i] = 0;
  }
  FlipRows(image.width, percents);
  return percents;
}

absl::StatusOr<std::string> EncodeMovability(const v1::OccupancyGrid& grid) {
  std::string pixels = grid.movability();
  for (char& pixel : pixels) {
    const int percent = static_cast<uint8_t>(pixel);
    if (percent > 100) {
      return absl::InvalidArgumentError(
          absl::StrCat("a cell's movability is ", percent, "; expected 0 to 100"));
    }
    pixel = static_cast<char>(255 - (percent * 255 + 50) / 100);
  }
  FlipRows(grid.width(), pixels);
  return EncodePng(grid.width(), grid.height(), pixels);
}

}  // namespace fleetloc::formats
