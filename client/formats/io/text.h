#pragma once

#include <charconv>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "formats/quoted.h"

namespace fleetloc::formats {

// The shortest text that reads back as `value`.
std::string FormatNumber(double value);

// Takes the words of one line from left to right. Spaces and tabs separate them.
class Words {
 public:
  explicit Words(absl::string_view line) : next_(line.data()), end_(line.data() + line.size()) {}

  // Empty at the end of the line.
  absl::string_view Next() {
    SkipBlanks();
    const char* begin = next_;
    while (next_ != end_ && !IsBlank(*next_)) ++next_;
    return {begin, static_cast<size_t>(next_ - begin)};
  }

  // Takes the next word only if it is a number, which includes "nan" and "inf".
  template <typename Number>
  std::optional<Number> NextNumber() {
    SkipBlanks();
    const char* begin = next_ != end_ && *next_ == '+' ? next_ + 1 : next_;
    Number value{};
    const auto [stop, error] = std::from_chars(begin, end_, value);
    if (error != std::errc() || (stop != end_ && !IsBlank(*stop))) return std::nullopt;
    next_ = stop;
    return value;
  }

  // Says why NextNumber failed for the field called `name`.
  std::string Expected(absl::string_view name);

 private:
  static bool IsBlank(char c) { return c == ' ' || c == '\t'; }
  void SkipBlanks() {
    while (next_ != end_ && IsBlank(*next_)) ++next_;
  }

  const char* next_;
  const char* end_;
};

}  // namespace fleetloc::formats
