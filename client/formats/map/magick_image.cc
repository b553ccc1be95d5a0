#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

// GraphicsMagick's header needs <cstdio> before it.
#include <magick/api.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/formats/map/image.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

using ImagePointer = std::unique_ptr<Image, decltype(&DestroyImageList)>;

constexpr uint64_t kMaxMagickPixels = kMaxImagePixels / 2;

// Left to guess, GraphicsMagick also takes scripts and vector formats, which can read other files
// and start programs.
const char* RasterFormatOf(absl::string_view file) {
  constexpr std::pair<const char*, const char*> kSignatures[] = {
      {"P1", "PNM"},   {"P2", "PNM"},      {"P3", "PNM"},  {"P4", "PNM"},        {"P5", "PNM"},
      {"P6", "PNM"},   {"P7", "PAM"},      {"BM", "BMP"},  {"\xFF\xD8", "JPEG"}, {"GIF8", "GIF"},
      {"II*", "TIFF"}, {"\x89PNG", "PNG"}, {"MM", "TIFF"}, {"RIFF", "WEBP"}};
  for (const auto& [signature, format] : kSignatures) {
    if (absl::StartsWith(file, signature)) return format;
  }
  return nullptr;
}

void StartMagick(ExceptionInfo* exception) {
  // The program's own signal handlers must stay.
  InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, exception);
  SetMagickResourceLimit(ThreadsResource, 1);
  SetMagickResourceLimit(DiskResource, 0);
  SetMagickResourceLimit(PixelsResource, kMaxMagickPixels);
}

absl::Status Damaged(const ExceptionInfo& exception) {
  if (exception.severity == ResourceLimitError) {
    return absl::InvalidArgumentError(
        absl::StrCat("the image is over the limit of ", kMaxMagickPixels,
                     " pixels for its format; PNG may have twice as many"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the image cannot be read: ", exception.reason != nullptr ? exception.reason : "no pixels"));
}

}  // namespace

absl::StatusOr<GreyImage> DecodeWithMagick(absl::string_view file) {
  const char* format = RasterFormatOf(file);
  if (format == nullptr) {
    return absl::InvalidArgumentError("not a PGM, PNG, BMP, JPEG, TIFF, GIF or WebP image");
  }
  ExceptionInfo exception;
  GetExceptionInfo(&exception);
  const absl::Cleanup free_exception = [&exception] { DestroyExceptionInfo(&exception); };
  static std::once_flag started;
  std::call_once(started, StartMagick, &exception);

  const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> info(CloneImageInfo(nullptr),
                                                                     DestroyImageInfo);
  std::snprintf(info->magick, sizeof(info->magick), "%s", format);
  std::snprintf(info->filename, sizeof(info->filename), "%s:", format);
  info->subrange = 1;
  const ImagePointer source(BlobToImage(info.get(), file.data(), file.size(), &exception),
                            DestroyImageList);
  // A JPEG that is cut off gives only a warning, and grey in place of the rest.
  if (!source || exception.severity >= ErrorException ||
      exception.severity == CorruptImageWarning) {
    return Damaged(exception);
  }
  FLEETLOC_RETURN_IF_ERROR(CheckImageSize(source->columns, source->rows));
  const bool is_rgb_or_grey = IsRGBCompatibleColorspace(source->colorspace);
  if (!is_rgb_or_grey) TransformColorspace(source.get(), RGBColorspace);

  GreyImage image{.width = static_cast<uint32_t>(source->columns),
                  .height = static_cast<uint32_t>(source->rows)};
  image.grey.reserve(size_t{image.width} * image.height);
  for (uint32_t y = 0; y < image.height; ++y) {
    const PixelPacket* row = AcquireImagePixels(source.get(), 0, y, image.width, 1, &exception);
    if (row == nullptr) return Damaged(exception);
    for (const PixelPacket* pixel = row; pixel != row + image.width; ++pixel) {
      image.AppendColour(ScaleQuantumToShort(pixel->red), ScaleQuantumToShort(pixel->green),
                         ScaleQuantumToShort(pixel->blue));
      if (source->matte != 0) image.AppendAlpha(ScaleQuantumToShort(MaxRGB - pixel->opacity));
    }
  }
  return image;
}

}  // namespace fleetloc::formats
