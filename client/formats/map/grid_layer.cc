#include "client/formats/map/grid_layer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/io/input.h"
#include "client/formats/io/text.h"
#include "client/formats/map/image.h"
#include "client/formats/map/movability_image.h"
#include "core/base/status_macros.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc::formats {
namespace {

constexpr size_t kMaxImageFileBytes = size_t{1} << 30;
// What the map savers draw.
constexpr int kOccupiedGrey = 0;
constexpr int kUnknownGrey = 205;
constexpr int kFreeGrey = 254;
// Between the thresholds, so that Nav2 takes it for unknown.
constexpr int kFaintWallGrey = 128;

// The occupancy of the palest grey that may be a wall.
constexpr float kFaintWall = 0.25F;

using GreyCounts = std::array<uint64_t, 256>;

// How grey levels become cells. Nav2 works in single precision, which decides ties.
struct GreyRule {
  enum class Mode { kTrinary, kScale, kRaw };

  Mode mode = Mode::kTrinary;
  bool negate = false;
  float occupied_thresh = 0;
  float free_thresh = 0;

  float Occupancy(int grey) const {
    const float shade = static_cast<float>(grey) / 255;
    return negate ? shade : 1 - shade;
  }

  // From 0 to 100, or -1 for unknown.
  int Percent(int grey) const {
    if (mode == Mode::kRaw) return grey <= 100 ? grey : -1;
    const float occupancy = Occupancy(grey);
    if (occupancy <= free_thresh) return 0;
    if (occupancy >= occupied_thresh) return 100;
    if (mode == Mode::kTrinary) return -1;
    return static_cast<int>(
        std::round((occupancy - free_thresh) / (occupied_thresh - free_thresh) * 100));
  }

  Cell CellFor(int grey) const {
    const int percent = Percent(grey);
    if (percent == 0) return Cell::kFree;
    if (percent == 100) return Cell::kOccupied;
    return mode == Mode::kTrinary && Occupancy(grey) >= kFaintWall ? Cell::kFaintWall
                                                                   : Cell::kUnknown;
  }
};

absl::StatusOr<float> ReadThreshold(const Yaml& value) {
  FLEETLOC_ASSIGN_OR_RETURN(const double threshold, value.Number());
  if (threshold >= 0 && threshold <= 1) return static_cast<float>(threshold);
  return value.Error(absl::StrCat("is ", threshold, "; expected 0 to 1"));
}

absl::StatusOr<GreyRule> ReadGreyRule(const Yaml& top) {
  GreyRule rule;
  FLEETLOC_ASSIGN_OR_RETURN(rule.negate, top["negate"].Flag());
  FLEETLOC_ASSIGN_OR_RETURN(rule.occupied_thresh, ReadThreshold(top["occupied_thresh"]));
  FLEETLOC_ASSIGN_OR_RETURN(rule.free_thresh, ReadThreshold(top["free_thresh"]));
  if (!top["mode"].present()) return rule;
  FLEETLOC_ASSIGN_OR_RETURN(std::string mode, top["mode"].Text());
  absl::AsciiStrToLower(&mode);
  if (mode == "scale") {
    rule.mode = GreyRule::Mode::kScale;
  } else if (mode == "raw") {
    rule.mode = GreyRule::Mode::kRaw;
  } else if (mode != "trinary") {
    return top["mode"].Error(absl::StrCat("is ", Quoted(mode), "; expected trinary, scale or raw"));
  }
  return rule;
}

absl::StatusOr<std::vector<double>> ReadOrigin(const Yaml& origin, MapFile& file) {
  const std::vector<Yaml> items = origin.Items().value_or(std::vector<Yaml>());
  if (items.size() != 3 || !items[2].is_nan()) return origin.Numbers(3);
  // Some savers took the yaw from a quaternion of zeros. AMCL ignores it, so such maps are in use.
  file.notes.emplace_back(
      "the yaw of origin is not a number, as some map savers write it; taking 0");
  FLEETLOC_ASSIGN_OR_RETURN(const double x_m, items[0].Number());
  FLEETLOC_ASSIGN_OR_RETURN(const double y_m, items[1].Number());
  return std::vector{x_m, y_m, 0.0};
}

absl::Status ReadPlacement(const Yaml& top, MapFile& file) {
  FLEETLOC_ASSIGN_OR_RETURN(const double resolution_m, top["resolution"].Number());
  if (resolution_m < 0.001 || resolution_m > 10) {
    return top["resolution"].Error(
        absl::StrCat("is ", resolution_m, "; expected 0.001 to 10 metres a cell"));
  }
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<double> origin, ReadOrigin(top["origin"], file));
  v1::OccupancyGrid& grid = *file.map.mutable_grid();
  grid.set_resolution_m(resolution_m);
  grid.mutable_origin()->set_x_m(origin[0]);
  grid.mutable_origin()->set_y_m(origin[1]);
  grid.mutable_origin()->set_yaw_rad(origin[2]);
  return absl::OkStatus();
}

absl::StatusOr<GreyImage> ReadImage(const Yaml& name, const std::filesystem::path& folder,
                                    MapFile& file) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::string text, name.Text());
  if (text.empty()) return name.Error("is empty; expected a file's name");
  const std::filesystem::path path = folder / text;
  absl::StatusOr<std::string> bytes = ReadFile(path, kMaxImageFileBytes);
  if (!bytes.ok()) return name.Error(absl::StrCat("is unusable: ", bytes.status().message()));
  file.sources.push_back(path);
  absl::StatusOr<GreyImage> image = DecodeImage(*std::move(bytes));
  if (!image.ok()) return FileError(path, image.status().message());
  return image;
}

// Replaces each grey level by its cell, and counts the levels. Maps are mostly long runs of one.
GreyCounts Classify(const GreyRule& rule, GreyImage& image) {
  std::array<char, 256> cells{};
  for (int grey = 0; grey < 256; ++grey) cells[grey] = static_cast<char>(rule.CellFor(grey));
  GreyCounts counts{};
  for (auto run = image.grey.begin(); run != image.grey.end();) {
    const auto end =
        std::find_if(run, image.grey.end(), [grey = *run](char c) { return c != grey; });
    const auto grey = static_cast<uint8_t>(*run);
    counts[grey] += end - run;
    run = std::fill_n(run, end - run, cells[grey]);
  }
  if (rule.mode != GreyRule::Mode::kRaw) {
    for (size_t i = 0; i < image.transparent.size(); ++i) {
      if (image.transparent[i]) image.grey[i] = static_cast<char>(Cell::kUnknown);
    }
  }
  return counts;
}

void DropFaintWalls(v1::OccupancyGrid& grid) {
  std::ranges::replace(*grid.mutable_cells(), static_cast<char>(Cell::kFaintWall),
                       static_cast<char>(Cell::kUnknown));
}

// Scaling a map down turns its thin black walls into many shades of grey. On any other map those
// shades are unknown space.
void KeepOrDropFaintWalls(const GreyRule& rule, const GreyCounts& counts, MapFile& file) {
  uint64_t occupied = 0;
  uint64_t faint = 0;
  uint64_t commonest_faint = 0;
  for (int grey = 0; grey < 256; ++grey) {
    if (rule.CellFor(grey) == Cell::kOccupied) {
      occupied += counts[grey];
    } else if (rule.CellFor(grey) == Cell::kFaintWall) {
      faint += counts[grey];
      commonest_faint = std::max(commonest_faint, counts[grey]);
    }
  }
  // One level alone is the image's shade for unknown space.
  if (faint - commonest_faint > 3 * occupied) {
    file.notes.push_back(absl::StrFormat(
        "most walls seem too pale for occupied_thresh %g: %d cells reach it, and %d darker than "
        "unknown space do not. fleetloc localizes on both; occupied_thresh: %g would make them "
        "walls for Nav2 too",
        rule.occupied_thresh, occupied, faint, kFaintWall));
    return;
  }
  if (faint > 0) DropFaintWalls(*file.map.mutable_grid());
  if (occupied == 0) {
    file.notes.push_back(absl::StrFormat(
        "no cell is occupied; check occupied_thresh (%g), negate and mode", rule.occupied_thresh));
  }
}

void NoteUnknownTurnedFree(const GreyRule& rule, const GreyCounts& counts, MapFile& file) {
  const uint64_t count = counts[kUnknownGrey];
  const bool stands_out = count > 2 * (counts[kUnknownGrey - 1] + counts[kUnknownGrey + 1]);
  if (stands_out && rule.CellFor(kUnknownGrey) == Cell::kFree) {
    file.notes.push_back(absl::StrFormat(
        "free_thresh %g makes free space of %d cells of grey 205, which map savers draw for "
        "unknown space. free_thresh: 0.196 would keep them unknown",
        rule.free_thresh, count));
  }
}

absl::Status ReadMovability(const Yaml& name, const std::filesystem::path& folder, MapFile& file) {
  FLEETLOC_ASSIGN_OR_RETURN(GreyImage image, ReadImage(name, folder, file));
  v1::OccupancyGrid& grid = *file.map.mutable_grid();
  if (image.width != grid.width() || image.height != grid.height()) {
    return name.Error(absl::StrFormat(
        "is %d x %d pixels and the map's image is %d x %d; crop or extend both alike, or remove "
        "this line",
        image.width, image.height, grid.width(), grid.height()));
  }
  grid.set_movability(MovabilityOf(std::move(image)));
  return absl::OkStatus();
}

int GreyOf(Cell cell) {
  switch (cell) {
    case Cell::kFree:
      return kFreeGrey;
    case Cell::kOccupied:
      return kOccupiedGrey;
    case Cell::kFaintWall:
      return kFaintWallGrey;
    default:
      return kUnknownGrey;
  }
}

std::string EncodeCells(const v1::OccupancyGrid& grid) {
  std::string image = grid.cells();
  for (char& pixel : image) pixel = static_cast<char>(GreyOf(static_cast<Cell>(pixel)));
  FlipRows(grid.width(), image);
  image.insert(0, absl::StrFormat("P5\n%d %d\n255\n", grid.width(), grid.height()));
  return image;
}

}  // namespace

absl::Status ReadGridLayer(const Yaml& top, const std::filesystem::path& folder, MapFile& file) {
  v1::OccupancyGrid& grid = *file.map.mutable_grid();
  FLEETLOC_RETURN_IF_ERROR(ReadPlacement(top, file));
  FLEETLOC_ASSIGN_OR_RETURN(const GreyRule rule, ReadGreyRule(top));
  FLEETLOC_ASSIGN_OR_RETURN(GreyImage image, ReadImage(top["image"], folder, file));

  const GreyCounts counts = Classify(rule, image);
  FlipRows(image.width, image.grey);
  grid.set_width(image.width);
  grid.set_height(image.height);
  grid.set_cells(std::move(image.grey));

  if (top["faint_walls"].present()) {
    FLEETLOC_ASSIGN_OR_RETURN(const bool keep, top["faint_walls"].Flag());
    if (!keep) DropFaintWalls(grid);
  } else {
    KeepOrDropFaintWalls(rule, counts, file);
  }
  NoteUnknownTurnedFree(rule, counts, file);
  if (rule.mode == GreyRule::Mode::kScale) {
    file.notes.emplace_back("mode is scale: cells from 1 to 99 count as unknown, as in AMCL");
  }
  if (!top["movability"].present()) return absl::OkStatus();
  return ReadMovability(top["movability"], folder, file);
}

std::vector<std::filesystem::path> GridImagePaths(const v1::OccupancyGrid& grid,
                                                  const std::filesystem::path& yaml_path) {
  std::vector paths = {std::filesystem::path(yaml_path).replace_extension("pgm")};
  if (!grid.movability().empty()) {
    paths.push_back(std::filesystem::path(yaml_path).replace_extension("movability.png"));
  }
  return paths;
}

absl::StatusOr<std::vector<NewFile>> FormatGridLayer(const v1::OccupancyGrid& grid,
                                                     const std::filesystem::path& yaml_path) {
  FLEETLOC_RETURN_IF_ERROR(CheckGridSize(grid));
  const std::vector<std::filesystem::path> images = GridImagePaths(grid, yaml_path);
  std::vector<NewFile> files;
  files.emplace_back(images[0], EncodeCells(grid));
  std::string text = absl::StrFormat(
      "image: %s\nmode: trinary\nresolution: %s\norigin: [%s, %s, %s]\nnegate: 0\n"
      "occupied_thresh: 0.65\nfree_thresh: 0.196\n",
      YamlString(images[0].filename().string()), FormatNumber(grid.resolution_m()),
      FormatNumber(grid.origin().x_m()), FormatNumber(grid.origin().y_m()),
      FormatNumber(grid.origin().yaw_rad()));
  if (grid.cells().contains(static_cast<char>(Cell::kFaintWall))) text += "faint_walls: true\n";
  if (!grid.movability().empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(std::string image, EncodeMovability(grid));
    files.emplace_back(images[1], std::move(image));
    absl::StrAppend(&text, "movability: ", YamlString(images[1].filename().string()), "\n");
  }
  files.emplace_back(yaml_path, std::move(text));
  return files;
}

absl::Status CheckGridSize(const v1::OccupancyGrid& grid) {
  FLEETLOC_RETURN_IF_ERROR(CheckImageSize(grid.width(), grid.height()));
  const size_t cell_count = size_t{grid.width()} * grid.height();
  if (grid.cells().size() != cell_count) {
    return absl::InvalidArgumentError("the grid's cells do not match its width and height");
  }
  if (!grid.movability().empty() && grid.movability().size() != cell_count) {
    return absl::InvalidArgumentError("the grid's movability does not match its width and height");
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::formats
