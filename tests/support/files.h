#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fleetloc::test {

// A new folder, removed with its content at the end.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

// Empty if there is no such file.
std::string Slurp(const std::filesystem::path& path);

// `relative` under $FLEETLOC_DATA. Without that variable, tests on real data skip themselves.
std::optional<std::filesystem::path> RealData(const std::string& relative);

}  // namespace fleetloc::test
