#include "client/formats/map/map_file.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "proto/digest.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

using namespace std::string_literals;

constexpr char kGridYaml[] =
    "image: my map.pgm\nresolution: 0.05\norigin: [-21.2, -14.9, 1.56]\nnegate: 0\n"
    "occupied_thresh: 0.65\nfree_thresh: 0.196\n";
constexpr char kFeaturesYaml[] = R"(floor_plan:
  boundary: [[0, 0], [10, 0], [10, 6.1], [0, 6]]
  blocks:
    - [[2, 2], [3, 2], [3, 3]]
landmarks:
  - {id: 0, position: [1.5, -2]}
  - {position: [4, 5]}
zones:
  - kind: "door: north"
    area: [[0, 1], [1, 1], [1, 2]]
bounds: {min: [-1, -2], max: [11, 7]}
movable_areas:
  - [[4, 1], [6, 1], [6, 2.5]]
  - [[7, 1], [8, 1], [8, 2]]
fixed_areas: [[[5, 1], [5.5, 1], [5.5, 2], [5, 2]]]
)";

// Greys 0, 100 and 205 in the top row, and 254, 255 and 50 below.
absl::StatusOr<MapFile> ReadYaml(const std::string& yaml,
                                 const std::string& image = "P5 3 2 255\n\0\x64\xCD\xFE\xFF\x32"s) {
  const TempFolder folder;
  folder.Write("my map.pgm", image);
  return ReadMap(folder.Write("map.yaml", yaml));
}

std::string GridYamlWith(const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(kGridYaml, {{from, to}});
}

// '#' is occupied, '.' free and '?' unknown.
std::string Drawn(const absl::StatusOr<MapFile>& file) {
  return absl::StrReplaceAll(Must(file).map.grid().cells(),
                             {{"\0"s, "."}, {"\x64", "#"}, {"\xFF", "?"}});
}

TEST(MapFileTest, PutsTheImagesLastRowAtTheOrigin) {
  const absl::StatusOr<MapFile> file = ReadYaml(kGridYaml);
  EXPECT_EQ(Drawn(file), "..##??");
  const v1::OccupancyGrid& grid = file->map.grid();
  EXPECT_EQ(grid.width(), 3);
  EXPECT_EQ(grid.resolution_m(), 0.05);
  EXPECT_EQ(grid.origin().ShortDebugString(), "x_m: -21.2 y_m: -14.9 yaw_rad: 1.56");
  EXPECT_THAT(file->notes, IsEmpty());
}

TEST(MapFileTest, TakesAYawThatIsNotANumberForZero) {
  for (const char* yaw : {"-nan", "nan", ".nan", ".NaN", "-nan(ind)"}) {
    const MapFile file = Must(ReadYaml(GridYamlWith("1.56", yaw)));
    EXPECT_EQ(file.map.grid().origin().ShortDebugString(), "x_m: -21.2 y_m: -14.9") << yaw;
    EXPECT_THAT(file.notes, ElementsAre(HasSubstr("the yaw of origin is not a number")));
  }
  EXPECT_THAT(ErrorOf(ReadYaml(GridYamlWith("1.56", "inf"))), HasSubstr("origin[2]"));
  EXPECT_THAT(ErrorOf(ReadYaml(GridYamlWith("-14.9, 1.56", "nan, nan"))), HasSubstr("origin[1]"));
}

TEST(MapFileTest, FollowsNegateModeAndThresholds) {
  EXPECT_EQ(Drawn(ReadYaml(GridYamlWith("negate: 0", "negate: 1"))), "##?.?#");
  EXPECT_EQ(Drawn(ReadYaml(GridYamlWith("negate: 0", "negate: true"))), "##?.?#");
  EXPECT_EQ(Drawn(ReadYaml(GridYamlWith("negate: 0", "negate: 1\nmode: RAW"))), "???.#?");
  // Grey 100 is an occupancy of 0.608, which is 99.6 % of the way to 0.6095.
  EXPECT_EQ(Drawn(ReadYaml(GridYamlWith("0.65", "0.6095\nmode: Scale"))), "..###.");
  // A threshold that is just reached counts, and free wins if both are.
  EXPECT_EQ(Drawn(ReadYaml(absl::StrReplaceAll(kGridYaml, {{"0.65", "1"}, {"0.196", "0"}}))),
            "?.?#??");
  EXPECT_EQ(Drawn(ReadYaml(absl::StrReplaceAll(kGridYaml, {{"0.65", "0.1"}, {"0.196", "0.7"}}))),
            "..##..");
}

TEST(MapFileTest, TakesAnyTransparencyForUnknownExceptInRawMode) {
  const std::string image =
      "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n\0\xFF\0\xFE"s;
  EXPECT_EQ(Drawn(ReadYaml(kGridYaml, image)), "#?");
  EXPECT_EQ(Drawn(ReadYaml(kGridYaml + "mode: raw"s, image)), "..");
}

TEST(MapFileTest, NamesTheThresholdThatTurnsUnknownGreyFree) {
  for (const char* threshold : {"0.197", "0.25", "0.5"}) {
    const absl::StatusOr<MapFile> file = ReadYaml(GridYamlWith("0.196", threshold));
    EXPECT_EQ(Drawn(file), "..##?.");
    EXPECT_THAT(file->notes, ElementsAre(HasSubstr(absl::StrCat("free_thresh ", threshold))));
  }
}

TEST(MapFileTest, NamesTheThresholdThatPaleWallsMiss) {
  const std::string pale = "P5 8 1 255\n\0\x70\x78\x80\x88\x90\x98\xFE"s;
  EXPECT_THAT(Must(ReadYaml(kGridYaml, pale)).notes,
              ElementsAre(HasSubstr("occupied_thresh 0.65")));
  const std::string one_shade_for_unknown = "P5 8 1 255\n\0\x80\x80\x80\x80\x80\x80\xFE"s;
  EXPECT_THAT(Must(ReadYaml(kGridYaml, one_shade_for_unknown)).notes, IsEmpty());
}

TEST(MapFileTest, ReadsFilesAsPeopleSaveThem) {
  for (const std::string yaml : {kGridYaml, kFeaturesYaml}) {
    for (const std::string& variant : SavedVariants(yaml)) {
      EXPECT_EQ(Must(ReadYaml(variant)).map.DebugString(), Must(ReadYaml(yaml)).map.DebugString())
          << variant;
    }
  }
  for (const char* colon : {":\t", ":\xC2\xA0"})
    EXPECT_EQ(Drawn(ReadYaml(GridYamlWith(": ", colon))), "..##??");
}

TEST(MapFileTest, NamesTheCauseOfEachRefusal) {
  const std::map<std::string, std::string> causes = {
      {GridYamlWith("0.05", "0"), "line 2: resolution is 0;"},
      {GridYamlWith("0.05", "1e-10"), "resolution is 1e-10"},
      {GridYamlWith("0.05", "-0.05"), "resolution is -0.05"},
      {GridYamlWith("0.05", ".nan"), "resolution is \".nan\""},
      {GridYamlWith("0.05", "0,05"), "resolution is \"0,05\""},
      {GridYamlWith(", 1.56", ""), "origin is a list of 2; expected a list of 3"},
      {GridYamlWith("-21.2", "nan"), "origin[0] is \"nan\""},
      {GridYamlWith("0.65", "65"), "occupied_thresh is 65"},
      {GridYamlWith("negate: 0\n", ""), "negate is missing"},
      {GridYamlWith("my map", "other"), "other.pgm: No such file"},
      {GridYamlWith("my map.pgm", "map.yaml"), "not a PGM"},
      {kGridYaml + "mode: binary"s, "mode is \"binary\""},
      {kGridYaml + "resolution: 0.1"s, "line 7: resolution is given twice"},
      {kGridYaml + std::string(kFeaturesYaml), "floor_plan cannot be given with an image"},
      {"floor_plan:\n\tboundary: [", "indent with spaces"},
      {"floor_plan: {boundary: [[0, 0], [1, 1]]}", "at least three"},
      {"landmarks: [{x: 1, y: 2}]",
       "landmarks[0].x is not a known key; expected one of id, position"},
      {"landmarks: [{id: -1, position: [1, 2]}]", "landmarks[0].id is \"-1\""},
      {"movable_areas: [[0, 0], [1, 0], [1, 1]]", "movable_areas[0] is a vertex"},
      {"fixed_areas: [[[0, 0], [1, 0]]]", "fixed_areas[0] needs at least three"},
      {"fixed_areas: [[[0, 0], [1, 0], [1, x]]]", "fixed_areas[0][2][1] is \"x\""},
      {"movable_areas: [[[0, 0], [1, 0], [1, 1]]]", "is not a map"},
      {kGridYaml + "movability: gone.png"s, "line 7: movability is unusable"},
      {kGridYaml + "faint_walls: some"s, "faint_walls is \"some\""},
      {"", "is not a map"},
      {std::string(9 << 20, '#'), "limit of 8 MiB"},
  };
  for (const auto& [yaml, cause] : causes) EXPECT_THAT(ErrorOf(ReadYaml(yaml)), HasSubstr(cause));
}

TEST(MapFileTest, ReadsPolygonsLandmarksAndZones) {
  const v1::Map map = Must(ReadYaml(kFeaturesYaml)).map;
  EXPECT_EQ(map.floor_plan().boundary().vertices(2).ShortDebugString(), "x_m: 10 y_m: 6.1");
  EXPECT_EQ(map.floor_plan().blocks(0).vertices_size(), 3);
  EXPECT_EQ(map.landmarks(0).ShortDebugString(), "id: 0 x_m: 1.5 y_m: -2");
  EXPECT_FALSE(map.landmarks(1).has_id());
  EXPECT_EQ(map.zones(0).kind(), "door: north");
  EXPECT_EQ(map.bounds().ShortDebugString(), "min_x_m: -1 min_y_m: -2 max_x_m: 11 max_y_m: 7");
  ASSERT_EQ(map.movable_areas_size(), 2);
  EXPECT_EQ(map.movable_areas(0).vertices(2).ShortDebugString(), "x_m: 6 y_m: 2.5");
  EXPECT_EQ(map.fixed_areas(0).vertices_size(), 4);
}

TEST(MapFileTest, ReadsBackWhatItWrites) {
  const TempFolder folder;
  for (const std::string& yaml :
       {kGridYaml + "landmarks: [{position: [0.1, 1e-7]}]"s, std::string(kFeaturesYaml)}) {
    const v1::Map map = Must(ReadYaml(yaml)).map;
    Must(WriteMap(map, folder / "#1: copy.yaml"));
    EXPECT_EQ(Must(ReadMap(folder / "#1: copy.yaml")).map.DebugString(), map.DebugString());
  }
}

TEST(MapFileTest, ReadsMovabilityFromWhiteToBlackAndNamesItsSources) {
  const TempFolder folder;
  folder.Write("my map.pgm", "P2 3 2 255 0 0 0 254 254 254\n");
  folder.Write("moves.pgm", "P2 3 2 255 0 128 255 64 254 1");
  const std::string yaml = folder.Write("map.yaml", kGridYaml + "movability: moves.pgm"s);
  const MapFile file = Must(ReadMap(yaml));
  EXPECT_THAT(file.map.grid().movability(), ElementsAre(75, 0, 100, 100, 50, 0));
  EXPECT_THAT(file.sources, ElementsAre(yaml, folder / "my map.pgm", folder / "moves.pgm"));

  folder.Write("moves.pgm", "P2 2 3 255 0 128 255 64 254 1\n");
  EXPECT_THAT(ErrorOf(ReadMap(yaml)),
              HasSubstr("movability is 2 x 3 pixels and the map's image is 3 x 2"));
}

// Its cells are free, occupied, unknown and a faint wall in turn, with every movability.
v1::Map MapWithEveryLayer() {
  v1::Map map = Must(ReadYaml(kFeaturesYaml)).map;
  map.clear_floor_plan();
  v1::OccupancyGrid& grid = *map.mutable_grid();
  grid.set_width(52);
  grid.set_height(2);
  grid.set_resolution_m(0.05F);
  grid.mutable_origin()->set_x_m(-21.2 - 17 * 0.05);
  grid.mutable_origin()->set_y_m(5400000.123456789);
  grid.mutable_origin()->set_yaw_rad(1e-17);
  for (int i = 0; i < 104; ++i) {
    grid.mutable_cells()->push_back("\0\x64\xFF\x63"[i % 4]);
    grid.mutable_movability()->push_back(static_cast<char>(i % 101));
  }
  return map;
}

std::vector<std::filesystem::path> PathsIn(const TempFolder& folder) {
  return {std::filesystem::directory_iterator(folder.path()), {}};
}

TEST(MapFileTest, WritesEveryLayerWithTheSameDigestToTheFilesThatItAnnounces) {
  v1::Map map = MapWithEveryLayer();
  for (const size_t file_count : {3, 2}) {
    const TempFolder folder;
    Must(WriteMap(map, folder / "v1.2.yaml"));
    const MapFile file = Must(ReadMap(folder / "v1.2.yaml"));
    EXPECT_EQ(MapDigest(file.map), MapDigest(map)) << file.map.DebugString();
    EXPECT_THAT(file.notes, IsEmpty());
    EXPECT_EQ(MapFilePaths(map, folder / "v1.2.yaml"), file.sources);
    EXPECT_THAT(PathsIn(folder), testing::UnorderedElementsAreArray(file.sources));
    EXPECT_EQ(file.sources.size(), file_count);
    map.mutable_grid()->clear_movability();
  }
}

TEST(MapFileTest, WritesFaintWallsInAGreyThatIsUnknownToNav2) {
  const TempFolder folder;
  Must(WriteMap(MapWithEveryLayer(), folder / "map.yaml"));
  const std::string yaml = test::Slurp(folder / "map.yaml");
  for (const char* instead : {"", "faint_walls: false"}) {
    folder.Write("map.yaml", absl::StrReplaceAll(yaml, {{"faint_walls: true", instead}}));
    EXPECT_THAT(Drawn(ReadMap(folder / "map.yaml")), testing::StartsWith(".#??.#??"));
  }
}

TEST(MapFileTest, AFailedWriteLeavesTheFolderAsItWas) {
  const TempFolder folder;
  folder.Write("map.pgm", "the only original");
  std::filesystem::create_directory(folder / "map.yaml");
  EXPECT_THAT(WriteMap(MapWithEveryLayer(), folder / "map.yaml").message(), HasSubstr("folder"));
  EXPECT_EQ(test::Slurp(folder / "map.pgm"), "the only original");
  EXPECT_EQ(PathsIn(folder).size(), 2);
  EXPECT_THAT(WriteMap(MapWithEveryLayer(), folder / "gone/map.yaml").message(),
              HasSubstr("gone/map.pgm: No such file"));
}

TEST(MapFileTest, RealMapsHaveTheCellsThatAnotherDecoderCounted) {
  const auto maps = test::RealData("maps");
  if (!maps) GTEST_SKIP() << "needs FLEETLOC_DATA";
  // Occupied, free and unknown, then the threshold that a note names.
  const std::map<std::string, std::string> expected = {
      {"aws_warehouse_rgb/map.yaml", "3673 93698 23607"},
      {"f1tenth_columbia_p2/columbia.yaml", "109212 43024 14"},
      {"grey_alpha_png/dummy_map_lores.yaml", "35263 190112 573789"},
      {"ipa_carpark_rgba/map.yaml", "179982 7511899 407859"},
      {"ipa_production_plant/map.yaml", "35172 1221263 1792525"},
      {"linorobot_playground/playground.yaml", "2403 279347 0 free_thresh"},
      {"nav2_depot/depot.yaml", "5947 179481 0 free_thresh"},
      {"nav2_testmap/testmap.yaml", "29 71 0"},
      {"nav2_warehouse/warehouse.yaml", "30951 1422292 230801"},
      {"one_bit_png/local_map.yaml", "42 982 0"},
      {"robotnik_office/robotnik.yaml", "4577 90419 69249"},
      {"robotnik_warehouse/rbk_warehouse.yaml", "6675 125168 15868157"},
      {"ros1_testmap_negate/testmap2.yaml", "56 88 0"},
      {"turtlebot3_map_saver/map.yaml", "795 7939 138722"},
      {"willow_garage/willow-2010-02-18-0.10.yaml", "544 109207 234377 occupied_thresh"},
      {"willow_garage_full/map.yaml", "13459 549308 538158"},
  };
  const TempFolder folder;
  for (const auto& [name, summary] : expected) {
    const MapFile file = Must(ReadMap(*maps / name));
    Must(WriteMap(file.map, folder / "copy.yaml"));
    EXPECT_EQ(MapDigest(Must(ReadMap(folder / "copy.yaml")).map), MapDigest(file.map)) << name;
    size_t counts[256] = {};
    const std::string& cells = file.map.grid().cells();
    for (const char *cell = cells.data(), *end = cell + cells.size(); cell != end; ++cell)
      ++counts[*cell & 255];
    // Faint walls are cells that the thresholds leave unknown, and only one map needs them.
    const size_t faint_walls = counts[99];
    EXPECT_EQ(faint_walls > 0, name.starts_with("willow_garage/")) << name;
    std::string found = absl::StrCat(counts[100], " ", counts[0], " ", counts[255] + faint_walls);
    for (const std::string& note : file.notes) {
      found += absl::StrContains(note, "free_thresh") ? " free_thresh" : " occupied_thresh";
    }
    EXPECT_EQ(found, summary) << name;
  }
  EXPECT_THAT(Must(ReadMap(*maps / "nav2_depot_speed_scale/depot_speed.yaml")).notes,
              ElementsAre(HasSubstr("mode is scale")));

  const v1::Map original = Must(ReadMap(*maps / "turtlebot3_map_saver/map.yaml")).map;
  for (const char* name : {"mode_raw", "negate", "p2_crlf", "pgm_16bit", "png_16bit"}) {
    const v1::Map derived = Must(ReadMap(*maps / "derived" / name / "map.yaml")).map;
    EXPECT_TRUE(derived.SerializeAsString() == original.SerializeAsString()) << name;
  }
}

}  // namespace
}  // namespace fleetloc::formats
