#include "formats/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/base/status_macros.h"
#include "formats/file.h"
#include "formats/quoted.h"

namespace fleetloc::formats {
namespace {

// At a stray comma, yaml-cpp starts empty documents without end, until the memory is full.
class StandstillCheck final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int position_ = -1;
};

absl::StatusOr<std::vector<YAML::Node>> ParseDocuments(const std::string& text,
                                                       const std::filesystem::path& path) {
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (StandstillCheck check; parser.HandleNextDocument(check);) continue;
    return YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    const bool tabs = absl::StrContains(text, "\n\t");
    return FileError(path, absl::StrCat("line ", error.mark.line + 1, ": not valid YAML: ",
                                        Quoted(error.msg), tabs ? "; indent with spaces" : ""));
  }
}

}  // namespace

absl::StatusOr<Yaml> Yaml::Load(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxFileBytes));
  return Parse(std::move(text), path);
}

absl::StatusOr<Yaml> Yaml::Parse(std::string text, const std::filesystem::path& path) {
  if (text.size() > kMaxFileBytes) return TooLargeError(path, kMaxFileBytes);
  // yaml-cpp knows neither a bare carriage return nor the no-break space of text from a web page.
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}, {"\xC2\xA0", " "}}, &text);
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<YAML::Node> documents, ParseDocuments(text, path));
  YAML::Node entries;
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    if (!document.IsMap()) {
      return FileError(path, absl::StrCat("line ", document.Mark().line + 1,
                                          ": expected YAML with lines of the form \"key: value\""));
    }
    for (const auto& entry : document) entries.force_insert(entry.first, entry.second);
  }
  Yaml top;
  top.path_ = std::make_shared<const std::filesystem::path>(path);
  top.node_ = std::make_shared<const YAML::Node>(entries);
  return top;
}

bool Yaml::present() const { return !node_->IsNull(); }
bool Yaml::is_mapping() const { return node_->IsMap(); }
bool Yaml::is_scalar() const { return node_->IsScalar(); }
bool Yaml::is_nan() const {
  if (!is_scalar()) return false;
  double value = 0;
  return absl::SimpleAtod(absl::StrReplaceAll(node_->Scalar(), {{".", ""}}), &value) &&
         std::isnan(value);
}
std::string Yaml::tag() const { return node_->Tag(); }

Yaml Yaml::Child(const YAML::Node& node, std::string key, std::string name) const {
  Yaml child;
  child.path_ = path_;
  child.node_ = std::make_shared<const YAML::Node>(node);
  child.key_ = std::move(key);
  child.name_ = std::move(name);
  child.line_ = node.IsNull() ? line_ : node.Mark().line + 1;
  return child;
}

std::vector<Yaml> Yaml::Entries() const {
  std::vector<Yaml> entries;
  if (!is_mapping()) return entries;
  for (const auto& entry : *node_) {
    const std::string key(absl::StripAsciiWhitespace(entry.first.Scalar()));
    entries.push_back(
        Child(entry.second, key, name_.empty() ? key : absl::StrCat(name_, ".", key)));
    entries.back().line_ = entry.first.Mark().line + 1;
  }
  return entries;
}

Yaml Yaml::operator[](absl::string_view key) const {
  for (Yaml& entry : Entries()) {
    if (entry.key() == key) return std::move(entry);
  }
  return Child(YAML::Node(YAML::NodeType::Null), std::string(key),
               absl::StrCat(name_, name_.empty() ? "" : ".", key));
}

absl::Status Yaml::ExpectKeys(const std::vector<absl::string_view>& keys) const {
  const std::string list = absl::StrJoin(keys, ", ");
  if (!is_mapping()) return Expected(absl::StrCat("a mapping with ", list));
  std::set<std::string> seen;
  for (const Yaml& entry : Entries()) {
    if (std::ranges::find(keys, entry.key()) == keys.end()) {
      return entry.Error(absl::StrCat("is not a known key; expected one of ", list));
    }
    if (!seen.insert(entry.key()).second) return entry.Error("is given twice");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Yaml>> Yaml::Items() const {
  if (!node_->IsSequence()) return Expected("a list");
  std::vector<Yaml> items;
  for (const YAML::Node& item : *node_) {
    items.push_back(Child(item, "", absl::StrCat(name_, "[", items.size(), "]")));
  }
  return items;
}

absl::StatusOr<std::string> Yaml::Text() const {
  if (!is_scalar()) return Expected("a single value");
  return std::string(absl::StripAsciiWhitespace(node_->Scalar()));
}

absl::StatusOr<double> Yaml::Number() const {
  double value = 0;
  if (is_scalar() && absl::SimpleAtod(node_->Scalar(), &value) && std::isfinite(value))
    return value;
  return Expected("a finite number");
}

absl::StatusOr<std::vector<double>> Yaml::Numbers(size_t count) const {
  if (!node_->IsSequence() || node_->size() != count) {
    return Expected(absl::StrCat("a list of ", count, " numbers"));
  }
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Yaml> items, Items());
  std::vector<double> numbers;
  for (const Yaml& item : items) {
    FLEETLOC_ASSIGN_OR_RETURN(numbers.emplace_back(), item.Number());
  }
  return numbers;
}

absl::StatusOr<bool> Yaml::Flag() const {
  if (int number = 0; YAML::convert<int>::decode(*node_, number)) return number != 0;
  if (bool flag = false; YAML::convert<bool>::decode(*node_, flag)) return flag;
  return Expected("true, false, 0 or 1");
}

absl::Status Yaml::Error(absl::string_view problem) const {
  return Locate(absl::StrCat(name_, " ", problem));
}

absl::Status Yaml::Locate(absl::string_view message) const {
  return FileError(*path_, line_ > 0 ? absl::StrCat("line ", line_, ": ", message) : message);
}

absl::Status Yaml::Expected(absl::string_view kind) const {
  if (!present()) return Error(absl::StrCat("is missing; expected ", kind));
  std::string found = "a mapping";
  if (is_scalar()) found = Quoted(node_->Scalar());
  if (node_->IsSequence()) found = absl::StrCat("a list of ", node_->size());
  return Error(absl::StrCat("is ", found, "; expected ", kind));
}

std::string YamlString(const std::string& text) { return YAML::Dump(YAML::Node(text)); }

}  // namespace fleetloc::formats
