#include "tests/support/files.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace fleetloc::test {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "fleetloc-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::Write(const std::string& name, const std::string& content) const {
  std::ofstream(path_ / name) << content;
  return path_ / name;
}

std::string Slurp(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

std::optional<std::filesystem::path> RealData(const std::string& relative) {
  const char* root = std::getenv("FLEETLOC_DATA");
  if (root == nullptr || *root == '\0') return std::nullopt;
  return std::filesystem::path(root) / relative;
}

}  // namespace fleetloc::test
