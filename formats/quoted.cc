#include "formats/quoted.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace fleetloc::formats {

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

}  // namespace fleetloc::formats
