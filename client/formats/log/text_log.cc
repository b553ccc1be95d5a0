#include "client/formats/log/text_log.h"

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {

absl::StatusOr<bool> TextLog::Next(v1::RecordedRequest& request) {
  bool cut_off = false;
  while (true) {
    FLEETLOC_ASSIGN_OR_RETURN(const std::optional<absl::string_view> line, lines_.Next());
    if (!line) break;
    const absl::StatusOr<bool> parsed = Parse(*line, request);
    if (parsed.value_or(false)) return found_request_ = true;
    cut_off = !parsed.ok();
    if (cut_off && !(found_request_ && lines_.unterminated())) {
      return lines_.Error(parsed.status().message());
    }
  }
  if (!found_request_) {
    return FileError(lines_.path(), lines_.cut_off() ? "is damaged or cut off" : WhyEmpty());
  }
  if (cut_off || lines_.cut_off()) {
    notes_.Add(absl::StrCat(lines_.path().string(), " is cut off in line ", lines_.line_number(),
                            "; it was read up to there"));
  }
  return false;
}

void TextLog::Note(absl::string_view event) {
  notes_.Count(absl::StrCat(lines_.path().string(), ": ", event),
               absl::StrCat("line ", lines_.line_number()));
}

}  // namespace fleetloc::formats
