#include "client/formats/io/text.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace fleetloc::formats {

std::string FormatNumber(double value) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kMaxLength = 60;
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text.substr(0, kMaxLength)),
                      text.size() > kMaxLength ? "...\"" : "\"");
}

std::string QuotedList(const std::vector<std::string>& texts) {
  constexpr size_t kMaxShown = 20;
  std::string list;
  for (size_t i = 0; i < std::min(texts.size(), kMaxShown); ++i) {
    absl::StrAppend(&list, i == 0 ? "" : ", ", Quoted(texts[i]));
  }
  if (texts.size() > kMaxShown) absl::StrAppend(&list, " and ", texts.size() - kMaxShown, " more");
  return list;
}

std::string Words::Expected(absl::string_view name) {
  const absl::string_view word = Next();
  if (word.empty()) return absl::StrCat("the line ends before ", name);
  return absl::StrCat("expected a number for ", name, ", found ", Quoted(word));
}

}  // namespace fleetloc::formats
