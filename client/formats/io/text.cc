#include "client/formats/io/text.h"

#include "absl/strings/str_cat.h"

namespace fleetloc::formats {

std::string FormatNumber(double value) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}

std::string Words::Expected(absl::string_view name) {
  const absl::string_view word = Next();
  if (word.empty()) return absl::StrCat("the line ends before ", name);
  return absl::StrCat("expected a number for ", name, ", found ", Quoted(word));
}

}  // namespace fleetloc::formats
