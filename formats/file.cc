#include "formats/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

absl::Status SystemError(const std::filesystem::path& path, absl::string_view action) {
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot ", action, " ", path.string()));
}

}  // namespace

absl::Status FileError(const std::filesystem::path& path, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", problem));
}

absl::Status TooLargeError(const std::filesystem::path& path, size_t max_bytes) {
  return FileError(path, absl::StrCat("is larger than the limit of ", max_bytes >> 20, " MiB"));
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes) {
  constexpr size_t kBlockBytes = size_t{1} << 16;
  FLEETLOC_ASSIGN_OR_RETURN(const int descriptor, OpenForReading(path));
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  const uint64_t size = SizeOf(path);
  std::string content;
  if (size <= max_bytes) content.reserve(size + kBlockBytes);
  while (std::max<uint64_t>(size, content.size()) <= max_bytes) {
    const size_t filled = content.size();
    content.resize(filled + kBlockBytes);
    const ssize_t count = read(descriptor, content.data() + filled, kBlockBytes);
    if (count < 0) return SystemError(path, "read");
    content.resize(filled + count);
    if (count == 0) return content;
  }
  return TooLargeError(path, max_bytes);
}

absl::Status WriteFile(const std::filesystem::path& path, absl::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), static_cast<std::streamsize>(content.size()));
  file.close();
  return file ? absl::OkStatus() : SystemError(path, "write");
}

absl::StatusOr<int> OpenForReading(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return FileError(path, "is a folder");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(path, "open");
  return descriptor;
}

uint64_t SizeOf(const std::filesystem::path& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  return error ? 0 : size;
}

}  // namespace fleetloc::formats
