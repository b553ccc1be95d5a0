#include "server/auth/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>

#include "absl/cleanup/cleanup.h"

namespace fleetloc::server {

absl::StatusOr<std::string> ReadCredentialsFile(const std::filesystem::path& path) {
  const std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

absl::Status ReplaceFile(const std::filesystem::path& path, const std::string& content,
                         mode_t mode) {
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot write " + path.string());
  const int folder = open(std::filesystem::absolute(path).parent_path().c_str(), O_RDONLY);
  const absl::Cleanup tidy = [&] {
    close(file);
    close(folder);
    unlink(temporary.c_str());
  };
  // A short write sets no error of its own.
  errno = ENOSPC;
  if (write(file, content.data(), content.size()) == std::ssize(content) &&
      fchmod(file, mode) == 0 && fsync(file) == 0 && rename(temporary.c_str(), path.c_str()) == 0 &&
      fsync(folder) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot write " + path.string());
}

}  // namespace fleetloc::server
