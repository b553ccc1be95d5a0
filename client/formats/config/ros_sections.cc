#include "client/formats/config/ros_sections.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"
#include "formats/file.h"
#include "formats/quoted.h"

namespace fleetloc::formats {
namespace {

// YAML's aliases let a mapping contain itself.
constexpr size_t kMaxVisitedKeys = 100'000;
constexpr size_t kMaxNodeNameBytes = 1000;

// What stands between the slashes. "*" stands for any one word, and "**" for any number of them.
using NodeName = std::vector<std::string>;

bool IsWildcard(const std::string& word) { return word == "*" || word == "**"; }

std::string Spelled(const NodeName& name) { return "/" + absl::StrJoin(name, "/"); }

bool Matches(const NodeName& pattern, const NodeName& node) {
  // Whether the pattern so far matches the node's first i words.
  std::vector<bool> matched(node.size() + 1);
  matched[0] = true;
  for (const std::string& word : pattern) {
    if (word == "**") {
      std::fill(std::ranges::find(matched, true), matched.end(), true);
      continue;
    }
    for (size_t i = node.size(); i > 0; --i) {
      matched[i] = matched[i - 1] && (word == "*" || word == node[i - 1]);
    }
    matched[0] = false;
  }
  return matched.back();
}

// All that the file has under one spelling of a name. As in rcl, a name that comes again keeps the
// rank of its first appearance.
struct Section {
  NodeName name;
  std::vector<Yaml> mappings;
  bool typical = false;

  bool is_amcl() const { return !name.empty() && name.back() == "amcl"; }
  bool is_for_any_node() const { return !name.empty() && IsWildcard(name.back()); }
};

// In file order. ROS 2 has the parameters under `ros__parameters`, and ROS 1 right under the name.
absl::StatusOr<std::vector<Section>> FindSections(
    const Yaml& top, const std::function<bool(const std::string&)>& is_typical) {
  std::vector<Section> sections;
  std::map<std::string, size_t> rank_by_spelling;
  size_t visited = 0;
  for (std::vector<std::pair<Yaml, std::string>> open = {{top, ""}}; !open.empty();) {
    const auto [mapping, spelling] = std::move(open.back());
    open.pop_back();
    const std::vector<Yaml> entries = mapping.Entries();
    NodeName name = absl::StrSplit(spelling, '/', absl::SkipEmpty());
    visited += entries.size() + name.size();
    if (visited > kMaxVisitedKeys || spelling.size() > kMaxNodeNameBytes) {
      return mapping.Locate(absl::StrCat("past the limits of ", kMaxVisitedKeys, " keys and ",
                                         kMaxNodeNameBytes, " bytes a name"));
    }
    const bool is_ros2 = mapping.key() == "ros__parameters";
    const bool is_ros1 = std::ranges::count(entries, "ros__parameters", &Yaml::key) == 0 &&
                         !std::ranges::all_of(entries, &Yaml::is_mapping);
    if (is_ros2 || is_ros1) {
      const auto [rank, is_new] = rank_by_spelling.emplace(spelling, sections.size());
      if (is_new) sections.push_back({.name = std::move(name)});
      sections[rank->second].mappings.push_back(mapping);
      sections[rank->second].typical |= std::ranges::any_of(entries, is_typical, &Yaml::key);
    }
    if (is_ros2) continue;
    const std::string prefix =
        spelling.empty() || spelling.ends_with('/') ? spelling : spelling + "/";
    for (const Yaml& entry :
         entries | std::views::reverse | std::views::filter(&Yaml::is_mapping)) {
      open.emplace_back(entry, entry.key() == "ros__parameters" ? spelling : prefix + entry.key());
    }
  }
  return sections;
}

// The names of the sections that look meant for AMCL, those that name the node first.
std::vector<NodeName> NamesMeantForAmcl(const std::vector<Section>& sections) {
  const bool renamed = std::ranges::none_of(sections, &Section::is_amcl);
  std::vector<NodeName> names;
  for (const Section& section : sections) {
    if (renamed ? section.typical && !section.is_for_any_node() : section.is_amcl()) {
      names.push_back(section.name);
    }
  }
  for (const Section& section : sections) {
    if (section.typical && section.is_for_any_node()) names.push_back(section.name);
  }
  return names;
}

// The shortest name that `pattern` matches, for a node called `last_word`.
NodeName ShortestMatch(NodeName pattern, const std::string& last_word) {
  pattern.back() = last_word;
  std::erase(pattern, "**");
  return pattern;
}

// The name without wildcards or, if there is none, one that all of `names` match.
absl::StatusOr<NodeName> ChooseNode(const std::vector<NodeName>& names,
                                    const std::filesystem::path& path) {
  std::set<NodeName> decisive;
  for (const NodeName& name : names) {
    if (std::ranges::none_of(name, IsWildcard)) decisive.insert(name);
  }
  if (decisive.size() == 1) return *decisive.begin();
  if (decisive.empty()) {
    const std::string last_word = IsWildcard(names[0].back()) ? "amcl" : names[0].back();
    NodeName node =
        std::ranges::max(names | std::views::transform([&](const NodeName& name) {
                           return ShortestMatch(name, last_word);
                         }),
                         {}, [](const NodeName& name) {
                           return std::pair(name.size(), -std::ranges::count(name, "*"));
                         });
    if (std::ranges::all_of(names, [&](const NodeName& name) { return Matches(name, node); })) {
      return node;
    }
    decisive.insert(names.begin(), names.end());
  }
  std::vector<std::string> spelled;
  std::ranges::transform(decisive, std::back_inserter(spelled), Spelled);
  return FileError(path, absl::StrCat("has several AMCL nodes (", QuotedList(spelled),
                                      "); pass a file with only one"));
}

}  // namespace

absl::StatusOr<AmclSections> ReadAmclSections(
    const std::filesystem::path& path, const std::function<bool(const std::string&)>& is_typical) {
  FLEETLOC_ASSIGN_OR_RETURN(const Yaml top, Yaml::Load(path));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Section> sections, FindSections(top, is_typical));
  const std::vector<NodeName> names = NamesMeantForAmcl(sections);
  if (names.empty()) return FileError(path, "has no AMCL parameters");
  FLEETLOC_ASSIGN_OR_RETURN(const NodeName node, ChooseNode(names, path));

  AmclSections result;
  for (const Section& section : sections) {
    if (!Matches(section.name, node)) continue;
    result.applied.insert(result.applied.end(), section.mappings.begin(), section.mappings.end());
  }
  std::vector<std::string> unmatched;
  for (const NodeName& name : names) {
    if (!Matches(name, node)) unmatched.push_back(Spelled(name));
  }
  if (!unmatched.empty()) {
    result.notes.push_back(absl::StrCat("skipped what is under ", QuotedList(unmatched),
                                        ": ROS does not apply it to the node ",
                                        Quoted(Spelled(node))));
  }
  return result;
}

}  // namespace fleetloc::formats
