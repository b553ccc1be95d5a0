#include "server/base/name.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace fleetloc::server {
namespace {

constexpr size_t kMaxNameBytes = 128;

// U+0080 to U+009F count too, since terminals obey them.
bool HasControlCharacter(absl::string_view text) {
  const auto is_c1 = [](unsigned char lead, unsigned char next) {
    return lead == 0xC2 && next < 0xA0;
  };
  return std::ranges::any_of(text, absl::ascii_iscntrl) ||
         std::ranges::adjacent_find(text, is_c1) != text.end();
}

}  // namespace

absl::Status ValidateName(const char* field, absl::string_view name) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, " has ", name.size(), " bytes; a name must have 1 to ", kMaxNameBytes));
  }
  if (HasControlCharacter(name) || name.front() == ' ' || name.back() == ' ') {
    return absl::InvalidArgumentError(
        absl::StrCat(field, " is '", absl::CHexEscape(name),
                     "'; a name must be printable, with no space at either end"));
  }
  return absl::OkStatus();
}

std::string Named(const char* kind, absl::string_view name) {
  return absl::StrCat(kind, " '", name, "'");
}

}  // namespace fleetloc::server
