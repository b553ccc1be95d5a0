#include "client/formats/map/image.h"

#include <png.h>

#include <cstdio>
#include <random>
#include <string>
#include <vector>

// GraphicsMagick's header needs <cstdio> before it.
#include <magick/api.h>

#include "gmock/gmock.h"
#include "tests/support/checks.h"

namespace fleetloc::formats {
namespace {

using test::Must;
using testing::HasSubstr;
using namespace std::string_literals;

constexpr int kWidth = 13;
constexpr int kHeight = 7;

std::string RandomBytes(size_t count) {
  std::mt19937 random(1);
  std::string bytes(count, '\0');
  // Half are 255, so that some pixels are opaque.
  for (char& byte : bytes) byte = static_cast<char>(random() % 2 == 0 ? 255 : random());
  return bytes;
}

std::string RandomPng(int colour_type, int depth, bool keyed, int interlace) {
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp self, png_bytep bytes, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(bytes), size);
  };
  png_set_write_fn(png, &file, append, nullptr);
  png_set_IHDR(png, info, kWidth, kHeight, depth, colour_type, interlace, 0, 0);
  std::string bytes = RandomBytes(8 * kWidth * kHeight + 3 * 256);
  auto* data = reinterpret_cast<png_bytep>(bytes.data());
  const bool palette = colour_type == PNG_COLOR_TYPE_PALETTE;
  if (palette) png_set_PLTE(png, info, reinterpret_cast<png_colorp>(data), 1 << depth);
  const auto white = static_cast<png_uint_16>((1 << depth) - 1);
  png_color_16 key = {0, white, white, white, white};
  if (keyed) png_set_tRNS(png, info, data, palette ? 1 << depth : 0, &key);
  std::vector<png_bytep> rows(kHeight);
  for (int y = 0; y < kHeight; ++y) rows[y] = data + 8 * kWidth * y;
  png_set_rows(png, info, rows.data());
  png_write_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

// Asks GraphicsMagick for grey and alpha, as Nav2's map server does.
void ExpectAsInNav2(const std::string& file) {
  const GreyImage decoded = Must(DecodeImage(file));
  InitializeMagick(nullptr);
  ExceptionInfo exception;
  GetExceptionInfo(&exception);
  ImageInfo* info = CloneImageInfo(nullptr);
  Image* image = BlobToImage(info, file.data(), file.size(), &exception);
  ASSERT_NE(image, nullptr);
  std::string grey(image->columns * image->rows, '\0');
  std::string alpha(grey.size(), '\xFF');
  if (image->matte != 0) {
    DispatchImage(image, 0, 0, image->columns, image->rows, "A", CharPixel, alpha.data(),
                  &exception);
  }
  SetImageType(image, GrayscaleType);
  DispatchImage(image, 0, 0, image->columns, image->rows, "I", CharPixel, grey.data(), &exception);
  DestroyImageList(image);
  DestroyImageInfo(info);
  DestroyExceptionInfo(&exception);

  ASSERT_EQ(decoded.grey.size(), grey.size());
  for (size_t i = 0; i < grey.size(); ++i) {
    ASSERT_EQ(decoded.grey[i], grey[i]) << i;
    ASSERT_EQ(!decoded.transparent.empty() && decoded.transparent[i], alpha[i] != '\xFF') << i;
  }
}

TEST(ImageTest, ReadsEveryKindOfPngAsNav2Does) {
  const std::vector<std::pair<int, std::vector<int>>> depths_by_type = {
      {PNG_COLOR_TYPE_GRAY, {1, 2, 4, 8, 16}},
      {PNG_COLOR_TYPE_PALETTE, {1, 2, 4, 8}},
      {PNG_COLOR_TYPE_RGB, {8, 16}},
      {PNG_COLOR_TYPE_GRAY_ALPHA, {8, 16}},
      {PNG_COLOR_TYPE_RGB_ALPHA, {8, 16}}};
  for (const auto& [type, depths] : depths_by_type) {
    for (const int depth : depths) {
      SCOPED_TRACE(testing::Message() << "type " << type << ", depth " << depth);
      ExpectAsInNav2(RandomPng(type, depth, false, PNG_INTERLACE_NONE));
      ExpectAsInNav2(RandomPng(type, depth, false, PNG_INTERLACE_ADAM7));
      if ((type & PNG_COLOR_MASK_ALPHA) == 0)
        ExpectAsInNav2(RandomPng(type, depth, true, PNG_INTERLACE_NONE));
    }
  }
}

TEST(ImageTest, ReadsTheOtherFormatsAsNav2Does) {
  ExpectAsInNav2("P5\n# saver\n13 7\n255\n" + RandomBytes(kWidth * kHeight));
  ExpectAsInNav2("P5 13 7 65535\n" + RandomBytes(2 * kWidth * kHeight));
  ExpectAsInNav2("P6 13 7 255\n" + RandomBytes(3 * kWidth * kHeight));
  ExpectAsInNav2("P4 13 7\n" + RandomBytes(2 * kHeight));
  ExpectAsInNav2("P2\r\n3 1\r\n15\r\n0 7 15\r\n");
  ExpectAsInNav2("BM\x2A\0\0\0\0\0\0\0\x1A\0\0\0\x0C\0\0\0\x02\0\x02\0\x01\0\x18\0"s +
                 RandomBytes(16));
}

TEST(ImageTest, KeepsFirstPixelsThatLookLikePartOfTheHeader) {
  EXPECT_EQ(Must(DecodeImage("P5 4 1 255\n\n #5")).grey, "\n #5");
}

TEST(ImageTest, RefusesAnImageThatIsCutOff) {
  const std::string png = RandomPng(PNG_COLOR_TYPE_RGB, 8, false, PNG_INTERLACE_NONE);
  for (const std::string& file : {png.substr(0, png.size() / 2), "P5 3 3 255\nabcd"s,
                                  "P5 3 3 65535\nabcd"s, "P2 3 3 255\n1 2 3 4\n"s}) {
    EXPECT_FALSE(DecodeImage(file).ok()) << file;
  }
}

TEST(ImageTest, RefusesSizesPastTheLimitFromTheHeaderAlone) {
  for (const char* file :
       {"P5 32768 1 255\n", "P5 20000 20000 255\n", "P2 20000 20000 255\n", "P5 0 5 255\n"}) {
    EXPECT_THAT(std::string(DecodeImage(file).status().message()), HasSubstr("limit")) << file;
  }
}

TEST(ImageTest, RefusesScriptsThatGraphicsMagickWouldRun) {
  for (const char* file : {"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1\" height=\"1\"/>",
                           "push graphic-context\nviewbox 0 0 1 1\n", "%!PS-Adobe-3.0\n"}) {
    EXPECT_THAT(std::string(DecodeImage(file).status().message()), HasSubstr("not a PGM, PNG"));
  }
}

}  // namespace
}  // namespace fleetloc::formats
