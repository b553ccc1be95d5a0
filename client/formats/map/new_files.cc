#include "client/formats/map/new_files.h"

#include <unistd.h>

#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "formats/file.h"

namespace fleetloc::formats {

absl::Status WriteTogether(const std::vector<NewFile>& files) {
  const std::string draft_suffix = absl::StrCat(".part", getpid());
  const auto draft_of = [&](const NewFile& file) { return file.path.string() + draft_suffix; };
  std::error_code error;
  const absl::Cleanup remove_drafts = [&] {
    for (const NewFile& file : files) std::filesystem::remove(draft_of(file), error);
  };
  for (const NewFile& file : files) {
    if (std::filesystem::is_directory(file.path, error)) return FileError(file.path, "is a folder");
    const absl::Status status = WriteFile(draft_of(file), file.content);
    if (status.ok()) continue;
    return {status.code(), absl::StrReplaceAll(status.message(), {{draft_suffix, ""}})};
  }
  for (const NewFile& file : files) {
    std::filesystem::rename(draft_of(file), file.path, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot write " + file.path.string());
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::formats
