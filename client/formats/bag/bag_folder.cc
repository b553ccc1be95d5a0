#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/formats/bag/bag.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"
#include "formats/yaml.h"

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

// A file that is named as recorders name the parts of a recording: NAME_N.EXTENSION or, from ROS 2
// Lyrical on, N_NAME_TIME.EXTENSION.
struct Part {
  std::string name;
  // What the names of one recording's parts have in common.
  std::string series;
  int number = -1;
};

// Removes a time such as "_2026_06_01-10_00_07" from the end, if there is one.
bool ConsumeTime(absl::string_view& stem) {
  constexpr absl::string_view kShape = "_0000_00_00-00_00_00";
  std::string shape(stem);
  std::ranges::replace_if(shape, absl::ascii_isdigit, '0');
  if (!absl::EndsWith(shape, kShape)) return false;
  stem.remove_suffix(kShape.size());
  return true;
}

std::optional<Part> AsPart(const std::string& name) {
  absl::string_view stem = absl::StripSuffix(absl::StripSuffix(name, ".zstd"), ".active");
  if (!absl::ConsumeSuffix(&stem, ".db3") && !absl::ConsumeSuffix(&stem, ".mcap") &&
      !absl::ConsumeSuffix(&stem, ".bag")) {
    return std::nullopt;
  }
  Part part = {.name = name};
  absl::string_view number;
  if (ConsumeTime(stem)) {
    number = stem.substr(0, stem.find('_'));
    part.series = std::string(stem.substr(number.size()));
  } else {
    number = stem.substr(stem.rfind('_') + 1);
    // ROS 1 puts each part's own time in NAME.
    std::ranges::remove_copy_if(stem, std::back_inserter(part.series), absl::ascii_isdigit);
  }
  if (!absl::SimpleAtoi(number, &part.number)) part.number = -1;
  return part;
}

// rosbag2 deletes a part only once its compressed copy is whole.
void DropUnfinishedCopies(std::vector<Part>& parts, Notes& notes) {
  std::set<std::string> copies;
  for (const Part& part : parts) copies.insert(part.name + ".zstd");
  std::erase_if(parts, [&](const Part& part) {
    if (!copies.contains(part.name)) return false;
    notes.Add(absl::StrCat("skipped ", Quoted(part.name),
                           ", which may be unfinished, for the uncompressed file beside it"));
    return true;
  });
}

absl::StatusOr<std::vector<std::string>> NamesOfParts(const std::filesystem::path& folder,
                                                      Notes& notes) {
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
  DropUnfinishedCopies(parts, notes);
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
    FLEETLOC_ASSIGN_OR_RETURN(names, NamesOfParts(folder, notes));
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
