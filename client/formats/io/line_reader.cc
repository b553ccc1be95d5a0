#include "client/formats/io/line_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// The position of the first line end, or the size. The windows keep each search short whichever
// of the two characters a file uses.
size_t FindLineEnd(absl::string_view text) {
  constexpr size_t kWindow = 512;
  for (size_t start = 0; start < text.size(); start += kWindow) {
    const absl::string_view window = text.substr(start, kWindow);
    const size_t line_feed = window.find('\n');
    const size_t end = std::min(line_feed, window.substr(0, line_feed).find('\r'));
    if (end != absl::string_view::npos) return start + end;
  }
  return text.size();
}

}  // namespace

absl::StatusOr<std::optional<absl::string_view>> LineReader::Next() {
  if (std::exchange(unread_, false)) return line_;
  while (!input_->AtEnd()) {
    FLEETLOC_RETURN_IF_ERROR(ReadLine());
    if (!line_.empty() && line_.front() != '#') return line_;
  }
  if (cut_off() && !input_->FailedAtEndOfSource()) return Error(input_->failure());
  return std::nullopt;
}

absl::Status LineReader::ReadLine() {
  if (after_carriage_return_ && input_->Peek(1) == "\n") input_->Skip(1);
  ++line_number_;
  size_t length = 0;
  do {
    const absl::string_view more = input_->PeekBuffered().substr(length);
    const size_t end = FindLineEnd(more);
    length += end;
    if (length > kMaxLineBytes) {
      return Error(absl::StrCat("longer than the limit of ", kMaxLineBytes >> 20, " MiB"));
    }
    unterminated_ = end == more.size();
  } while (unterminated_ && input_->Peek(length + 1).size() > length);

  line_ = input_->Read(length + 1);
  after_carriage_return_ = absl::EndsWith(line_, "\r");
  if (absl::StartsWith(line_, "\xFF\xFE") || absl::StartsWith(line_, "\xFE\xFF")) {
    return Error("the text is UTF-16; save it as UTF-8");
  }
  // A power loss can leave zeros in place of the last data.
  if (unterminated_) line_ = line_.substr(0, line_.find_last_not_of('\0') + 1);
  line_ = absl::StripAsciiWhitespace(absl::StripPrefix(line_, "\xEF\xBB\xBF"));
  return absl::OkStatus();
}

absl::Status LineReader::Error(absl::string_view problem) const {
  return FileError(path_, absl::StrCat("line ", line_number_, ": ", problem));
}

}  // namespace fleetloc::formats
