#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/io/input.h"

namespace fleetloc::formats {

// Reads a text file as people save it: with any line ends, a byte-order mark, blank lines, and
// comment lines that begin with '#'.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{64} << 20;

  LineReader(std::filesystem::path path, std::unique_ptr<Input> input)
      : path_(std::move(path)), input_(std::move(input)) {}

  // The next line with content, without the blanks around it, or nothing at the end. The view is
  // valid until the next call.
  absl::StatusOr<std::optional<absl::string_view>> Next();
  // Makes Next return the same line once more.
  void Unread() { unread_ = true; }

  // Whether the last line had no line end, and so may be only part of one.
  bool unterminated() const { return unterminated_; }
  // Whether a compressed file has ended before its end mark.
  bool cut_off() const { return !input_->failure().empty(); }

  // Names the file and the last line.
  absl::Status Error(absl::string_view problem) const;
  const std::filesystem::path& path() const { return path_; }
  int64_t line_number() const { return line_number_; }
  double progress() const { return input_->progress(); }

 private:
  absl::Status ReadLine();

  std::filesystem::path path_;
  std::unique_ptr<Input> input_;
  absl::string_view line_;
  int64_t line_number_ = 0;
  bool unread_ = false;
  bool unterminated_ = false;
  bool after_carriage_return_ = false;
};

}  // namespace fleetloc::formats
