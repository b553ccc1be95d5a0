#include "client/formats/map/image.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

struct PgmHeader {
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t white = 0;
  size_t size = 0;
};

// Nothing unless the file is a PGM, in text (P2) or binary (P5).
std::optional<PgmHeader> ReadPgmHeader(absl::string_view file) {
  absl::string_view rest = file;
  if (!absl::ConsumePrefix(&rest, "P5") && !absl::ConsumePrefix(&rest, "P2")) return std::nullopt;
  PgmHeader header;
  for (uint32_t* number : {&header.width, &header.height, &header.white}) {
    rest = absl::StripLeadingAsciiWhitespace(rest);
    while (absl::StartsWith(rest, "#")) {
      rest = absl::StripLeadingAsciiWhitespace(absl::ClippedSubstr(rest, rest.find('\n')));
    }
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), *number);
    if (error != std::errc()) return std::nullopt;
    rest.remove_prefix(end - rest.data());
  }
  if (rest.empty()) return std::nullopt;
  header.size = file.size() - rest.size() + 1;
  return header;
}

}  // namespace

void FlipRows(size_t width, std::string& bytes) {
  for (size_t top = 0, bottom = bytes.size(); top + width < bottom; top += width) {
    bottom -= width;
    std::swap_ranges(&bytes[top], &bytes[top + width], &bytes[bottom]);
  }
}

absl::Status CheckImageSize(uint64_t width, uint64_t height) {
  if (width > 0 && height > 0 && width <= kMaxImageSide && height <= kMaxImageSide &&
      width * height <= kMaxImagePixels) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the image is ", width, " x ", height,
                                                 " pixels; the limits are 1 to ", kMaxImageSide,
                                                 " a side and ", kMaxImagePixels, " in all"));
}

absl::StatusOr<GreyImage> DecodeImage(std::string file) {
  if (absl::StartsWith(file, "\x89PNG")) return DecodePng(file);
  const std::optional<PgmHeader> header = ReadPgmHeader(file);
  if (!header) return DecodeWithMagick(file);

  FLEETLOC_RETURN_IF_ERROR(CheckImageSize(header->width, header->height));
  if (file[1] != '5' || header->white != 255) {
    // Without the comments, since GraphicsMagick prints a warning for a second one.
    const std::string numbers =
        absl::StrCat("\n", header->width, " ", header->height, "\n", header->white, "\n");
    // It also takes a text whose last number ends the file for one that was cut off.
    if (file[1] == '2') file += '\n';
    return DecodeWithMagick(file.replace(2, header->size - 2, numbers));
  }
  const size_t pixel_count = size_t{header->width} * header->height;
  file.erase(0, header->size);
  if (file.size() < pixel_count) {
    return absl::InvalidArgumentError(absl::StrCat("the image is cut off after ", file.size(),
                                                   " of its ", pixel_count, " pixels"));
  }
  file.resize(pixel_count);
  return GreyImage{.width = header->width, .height = header->height, .grey = std::move(file)};
}

}  // namespace fleetloc::formats
