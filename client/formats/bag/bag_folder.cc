#include <algorithm>
#include <optional>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/formats/bag/bag.h"
#include "client/formats/io/text.h"
#include "formats/yaml.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// The file names in rosbag2's metadata.yaml, or none if that is missing or damaged. The recorder
// writes it last, so a power loss takes it.
std::vector<std::string> NamesInMetadata(const std::filesystem::path& folder) {
  const absl::StatusOr<Yaml> metadata = Yaml::Load(folder / "metadata.yaml");
  if (!metadata.ok()) return {};
  const auto items = (*metadata)["rosbag2_bagfile_information"]["relative_file_paths"].Items();
  std::vector<std::string> names;
  for (const Yaml& item : items.value_or(std::vector<Yaml>())) {
    // Old versions put the folder's name first.
    names.push_back(std::filesystem::path(item.Text().value_or("")).filename());
  }
  return names;
}

// A file that is named as recorders name the parts of a recording: NAME_N.EXTENSION.
struct Part {
  std::string name;
  // NAME without its digits, since ROS 1 puts each part's own time in it.
  std::string series;
  int number = -1;
};

std::optional<Part> AsPart(const std::string& name) {
  absl::string_view stem = absl::StripSuffix(absl::StripSuffix(name, ".zstd"), ".active");
  if (!absl::ConsumeSuffix(&stem, ".db3") && !absl::ConsumeSuffix(&stem, ".mcap") &&
      !absl::ConsumeSuffix(&stem, ".bag")) {
    return std::nullopt;
  }
  Part part = {.name = name, .series = std::string(stem)};
  std::erase_if(part.series, absl::ascii_isdigit);
  if (!absl::SimpleAtoi(stem.substr(stem.rfind('_') + 1), &part.number)) part.number = -1;
  return part;
}

absl::StatusOr<std::vector<std::string>> NamesOfParts(const std::filesystem::path& folder) {
  std::vector<Part> parts;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    // macOS leaves a hidden twin beside each file that it copies.
    const std::string name = entry.path().filename();
    if (const std::optional<Part> part = AsPart(name); part && name[0] != '.')
      parts.push_back(*part);
  }
  if (error) return FileError(folder, error.message());
  if (parts.empty()) return FileError(folder, "is a folder without a .mcap, .db3 or .bag file");
  std::ranges::sort(parts, {}, [](const Part& part) { return std::tie(part.number, part.name); });

  std::vector<std::string> names;
  bool consecutive = true;
  for (const Part& part : parts) {
    consecutive &= part.series == parts[0].series && part.number >= 0 &&
                   static_cast<size_t>(part.number - parts[0].number) == names.size();
    names.push_back(part.name);
  }
  if (parts.size() > 1 && !consecutive) {
    return FileError(folder, absl::StrCat("holds files that are not the consecutive parts of one "
                                          "recording (",
                                          QuotedList(names), "); pass one of them"));
  }
  return names;
}

}  // namespace

absl::StatusOr<std::vector<std::filesystem::path>> ListBagFiles(const std::filesystem::path& folder,
                                                                Notes& notes) {
  std::vector<std::string> names = NamesInMetadata(folder);
  if (names.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(names, NamesOfParts(folder));
    if (!absl::StrContains(names.front(), ".bag")) {
      notes.Add(
          absl::StrCat("has no usable metadata.yaml, as when a recording is cut off; reading ",
                       QuotedList(names)));
    }
  }
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(files.emplace_back(folder / name), error)) {
      return FileError(folder, absl::StrCat("lacks ", Quoted(name),
                                            ", which is part of the bag; "
                                            "to read another file alone, pass that file"));
    }
  }
  return files;
}

}  // namespace fleetloc::formats
