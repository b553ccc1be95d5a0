#include "client/formats/map/change_picture.h"

#include <png.h>

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/formats/map/image.h"
#include "proto/convert.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

constexpr Pose kMapFromGrid = {-3.1, 7.7, 0.6};

// Rows run from the top: '#' is occupied, '.' free and '?' unknown. Cells are 0.1 m wide.
v1::Map Sketch(const std::vector<std::string>& rows, const Pose& shift = {}) {
  v1::Map map;
  v1::OccupancyGrid& grid = *map.mutable_grid();
  grid.set_width(rows[0].size());
  grid.set_height(rows.size());
  grid.set_resolution_m(0.1);
  *grid.mutable_origin() = ToProto(kMapFromGrid * shift);
  grid.set_cells(absl::StrReplaceAll(absl::StrJoin(rows.rbegin(), rows.rend(), ""),
                                     {{".", std::string(1, 0)}, {"#", "\x64"}, {"?", "\xFF"}}));
  return map;
}

// The initial of its hue, in capitals if it is dark; or the sketch's sign for a grey.
char SignOf(const Colour& colour) {
  const auto [red, green, blue] = colour;
  if (red == green && green == blue) return red == 0 ? '#' : red == 255 ? '.' : '?';
  const bool dark = red + green + blue < 400;
  if (blue > green && green > red) return dark ? 'B' : 'b';
  if (green > blue && blue > red) return dark ? 'G' : 'g';
  if (blue > green) return dark ? 'P' : 'p';
  if (red > 2 * green) return dark ? 'R' : 'r';
  return dark ? 'Y' : 'y';
}

std::vector<std::string> PictureOfChange(const v1::Map& before, const v1::Map& after) {
  const TempFolder folder;
  Must(WriteChangePicture(before, after, folder / "changes.png"));
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  EXPECT_TRUE(png_image_begin_read_from_file(&image, (folder / "changes.png").c_str()));
  image.format = PNG_FORMAT_RGB;
  std::vector<Colour> pixels(size_t{image.width} * image.height);
  EXPECT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
  std::vector<std::string> rows(image.height);
  for (size_t i = 0; i < pixels.size(); ++i) rows[i / image.width] += SignOf(pixels[i]);
  return rows;
}

TEST(ChangePictureTest, ShowsEachKindOfChangeOnAGridThatHasGrown) {
  const v1::Map before = Sketch({"#.?#", "#.?."});
  const v1::Map after = Sketch({"??.????", "??##.??", "?#..#.#", "????.??"}, {-0.2, -0.1, 0});
  EXPECT_THAT(PictureOfChange(before, after),
              ElementsAre("??g????", "??#RgB?", "?GB.G.G", "????g??"));
}

TEST(ChangePictureTest, TintsWhatIsMovableOrFixedButNotAChange) {
  const auto columns = [](double from_m, double to_m) {
    Polygon area = Rectangle({from_m, -5}, {to_m, 0.1});
    for (Point& vertex : area) vertex = kMapFromGrid * vertex;
    return ToProto(area);
  };
  const v1::Map before = Sketch({"......", "#....."});
  v1::Map after = Sketch({"......", "#.#..."});
  after.mutable_grid()->set_movability({0, 0, 0, 0, 0, 100, 0, 50, 5, 0, 0, 100});
  *after.add_movable_areas() = columns(-1, 0.5);
  *after.add_fixed_areas() = columns(0.4, 9);
  EXPECT_THAT(PictureOfChange(before, after), ElementsAre(".y...y", "YyRypp"));
}

TEST(ChangePictureTest, RefusesGridsWhoseCellsDoNotCoincide) {
  const TempFolder folder;
  for (const Pose& shift : {Pose{0.05, 0, 0}, Pose{0, 0, 0.01}}) {
    EXPECT_THAT(
        WriteChangePicture(Sketch({"#."}), Sketch({"#."}, shift), folder / "a.png").message(),
        HasSubstr("cannot be compared"));
  }
}

}  // namespace
}  // namespace fleetloc::formats
