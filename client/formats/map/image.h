#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetloc::formats {

// The side is AMCL's limit too. The area is 820 m square at 5 cm.
inline constexpr uint64_t kMaxImageSide = 32767;
inline constexpr uint64_t kMaxImagePixels = uint64_t{1} << 28;

// An image as Nav2's map server sees it. Rows run from the top.
struct GreyImage {
  uint32_t width = 0;
  uint32_t height = 0;
  std::string grey;
  // Whether each pixel is less than opaque. Empty for an image without an alpha channel.
  std::vector<bool> transparent;

  // Appends a pixel from 16-bit samples, with GraphicsMagick's weights and rounding.
  void AppendColour(uint32_t red, uint32_t green, uint32_t blue) {
    grey.push_back(static_cast<char>((299 * red + 587 * green + 114 * blue + 500) / 1000 / 257));
  }
  void AppendAlpha(uint32_t alpha) { transparent.push_back(alpha < 0xFFFF); }
};

// Decodes a file's content, whatever its name.
//
// Nav2 reads every image with GraphicsMagick, which holds ten bytes for each pixel. So the two
// forms that large maps come in, PNG and 8-bit binary PGM, take shorter ways to the same result.
absl::StatusOr<GreyImage> DecodeImage(std::string file);

struct Colour {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
};

// `pixels` has a byte each, in rows from the top: an index into `palette`, or without one a grey.
absl::StatusOr<std::string> EncodePng(uint32_t width, uint32_t height, absl::string_view pixels,
                                      std::span<const Colour> palette = {});

// Turns an image's rows into a grid's, or back: an image's first row is the grid's last.
void FlipRows(size_t width, std::string& bytes);

// The parts of DecodeImage.
absl::Status CheckImageSize(uint64_t width, uint64_t height);
absl::StatusOr<GreyImage> DecodeWithMagick(absl::string_view file);
absl::StatusOr<GreyImage> DecodePng(absl::string_view file);

}  // namespace fleetloc::formats
