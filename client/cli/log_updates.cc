#include "client/cli/log_updates.h"

#include "absl/strings/str_cat.h"
#include "client/cli/console.h"
#include "client/formats/io/notes.h"
#include "core/base/status_macros.h"
#include "server/fleet/validation.h"

namespace fleetloc::cli {

absl::StatusOr<std::vector<std::string>> ForEachValidUpdate(
    formats::LogReader& log, absl::FunctionRef<absl::Status(const v1::UpdateRequest&)> use) {
  ProgressBar progress;
  formats::Notes refusals;
  size_t scan_count = 0;
  for (v1::RecordedRequest request;;) {
    FLEETLOC_ASSIGN_OR_RETURN(const bool more, log.Next(request));
    if (!more) return refusals.Take();
    if (progress.due()) progress.Draw(log.progress(), absl::StrCat(scan_count, " scans"));
    if (!request.has_update()) continue;
    v1::UpdateRequest& update = *request.mutable_update();
    update.set_session("log");
    update.set_sequence(1);
    if (const absl::Status valid = server::Validate(update); valid.ok()) {
      scan_count += update.scans_size();
      FLEETLOC_RETURN_IF_ERROR(use(update));
    } else {
      refusals.Count("skipped a malformed update", valid.message());
    }
  }
}

}  // namespace fleetloc::cli
