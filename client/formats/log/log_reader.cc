#include "client/formats/log/log_reader.h"

#include <utility>

#include "client/formats/bag/bag.h"
#include "client/formats/io/input.h"
#include "client/formats/log/bag_log.h"
#include "client/formats/log/text_log.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {

absl::StatusOr<std::unique_ptr<LogReader>> OpenLog(const std::filesystem::path& path,
                                                   const NameChoices& names) {
  if (std::error_code error; std::filesystem::is_directory(path, error))
    return OpenBagLog(path, names);
  if (path.filename() == "metadata.yaml") return OpenBagLog(path.parent_path() / ".", names);
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, Input::Open(path));
  if (IsBag(input->Peek(16))) return OpenBagLog(path, names);

  LineReader lines(path, std::move(input));
  FLEETLOC_ASSIGN_OR_RETURN(const std::optional<absl::string_view> first, lines.Next());
  if (!first) return FileError(path, lines.cut_off() ? "is damaged or cut off" : "is empty");
  lines.Unread();
  const bool is_json = first->front() == '{' || first->front() == '[';
  return is_json ? OpenRecording(std::move(lines)) : OpenCarmenLog(std::move(lines));
}

}  // namespace fleetloc::formats
