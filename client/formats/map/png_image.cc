#include <png.h>

#include <cstring>

#include "absl/strings/str_cat.h"
#include "client/formats/map/image.h"

namespace fleetloc::formats {
namespace {

// libpng leaves by longjmp on an error, so all that has a destructor lives here and not in the
// functions that it jumps out of.
class PngDecoder {
 public:
  explicit PngDecoder(absl::string_view file) : file_(file), rest_(file) {
    png_set_read_fn(png_, this, Supply);
  }
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  absl::StatusOr<GreyImage> Decode() {
    if (setjmp(png_jmpbuf(png_)) != 0) return status_;
    png_read_info(png_, info_);
    image_.width = png_get_image_width(png_, info_);
    image_.height = png_get_image_height(png_, info_);
    status_ = CheckImageSize(image_.width, image_.height);
    if (!status_.ok()) return status_;
    // Rare kinds: rows that come out of order, and a colour that stands for transparent, for which
    // GraphicsMagick has rules of its own.
    if (png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE ||
        (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_RGB &&
         png_get_valid(png_, info_, PNG_INFO_tRNS) != 0)) {
      return DecodeWithMagick(file_);
    }
    ReadRows();
    return std::move(image_);
  }

 private:
  static void Supply(png_structp png, png_bytep bytes, size_t size) {
    absl::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < size) png_error(png, "the file is cut off");
    std::memcpy(bytes, rest.data(), size);
    rest.remove_prefix(size);
  }

  static void Fail(png_structp png, const char* problem) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->status_ =
        absl::InvalidArgumentError(absl::StrCat("the image is damaged: ", problem));
    png_longjmp(png, 1);
  }

  void ReadRows() {
    const bool plain_grey = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY &&
                            png_get_bit_depth(png_, info_) <= 8 &&
                            png_get_valid(png_, info_, PNG_INFO_tRNS) == 0;
    png_set_expand(png_);
    if (!plain_grey) png_set_expand_16(png_);
    png_read_update_info(png_, info_);
    row_.resize(png_get_rowbytes(png_, info_));
    image_.grey.reserve(size_t{image_.width} * image_.height);
    for (uint32_t y = 0; y < image_.height; ++y) {
      png_read_row(png_, reinterpret_cast<png_bytep>(row_.data()), nullptr);
      if (plain_grey) {
        image_.grey += row_;
      } else {
        AppendWideRow(png_get_channels(png_, info_));
      }
    }
  }

  // Grey or red, green and blue, then perhaps alpha, each in 16 bits with the high byte first.
  void AppendWideRow(size_t channels) {
    const auto sample = [this](size_t index) -> uint32_t {
      return static_cast<uint8_t>(row_[2 * index]) << 8 | static_cast<uint8_t>(row_[2 * index + 1]);
    };
    const size_t step = channels >= 3 ? 1 : 0;
    for (size_t i = 0; i < image_.width * channels; i += channels) {
      image_.AppendColour(sample(i), sample(i + step), sample(i + 2 * step));
      if (channels % 2 == 0) image_.AppendAlpha(sample(i + channels - 1));
    }
  }

  absl::string_view file_;
  absl::string_view rest_;
  absl::Status status_;
  GreyImage image_;
  std::string row_;
  png_structp png_ =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Fail, [](png_structp, const char*) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

absl::StatusOr<GreyImage> DecodePng(absl::string_view file) { return PngDecoder(file).Decode(); }

absl::StatusOr<std::string> EncodePng(uint32_t width, uint32_t height, absl::string_view pixels,
                                      std::span<const Colour> palette) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = palette.empty() ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = palette.size();
  std::string file;
  file.resize_and_overwrite(PNG_IMAGE_PNG_SIZE_MAX(image), [&](char* bytes, png_alloc_size_t size) {
    const int written =
        png_image_write_to_memory(&image, bytes, &size, 0, pixels.data(), 0, palette.data());
    return written != 0 ? size : 0;
  });
  if (!file.empty()) return file;
  return absl::InternalError(absl::StrCat("cannot make a PNG image: ", image.message));
}

}  // namespace fleetloc::formats
