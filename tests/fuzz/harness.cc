#include "tests/fuzz/harness.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "client/formats/log/log_reader.h"

namespace fleetloc::fuzz {
namespace {

struct Folder {
  Folder() { std::filesystem::create_directories(path); }
  ~Folder() { std::filesystem::remove_all(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("fleetloc-fuzz-" + std::to_string(getpid()));
};

bool IsFinite(const v1::UpdateRequest& update) {
  double sum = update.stamp_s() + update.odometry().x_m() + update.odometry().y_m() +
               update.odometry().yaw_rad() + update.velocity().forward_m_s() +
               update.velocity().left_m_s() + update.velocity().turn_rad_s();
  for (const v1::Scan& scan : update.scans()) {
    const v1::Mount& mount = scan.mount();
    sum += scan.angle_min_rad() + scan.angle_increment_rad() + scan.time_increment_s() +
           scan.range_min_m() + scan.range_max_m() + mount.x_m() + mount.y_m() + mount.z_m() +
           mount.roll_rad() + mount.pitch_rad() + mount.yaw_rad();
  }
  return std::isfinite(sum);
}

}  // namespace

std::string Save(const std::string& name, const std::string& content) {
  static const Folder kFolder;
  const std::filesystem::path path = kFolder.path / name;
  // Some file systems write a file through to the disk when it is replaced in place.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

void ReadLog(const std::string& start, const uint8_t* data, size_t size) {
  const std::string input = AsText(data, size);
  const auto log = formats::OpenLog(Save("log", input.starts_with(start) ? input : start + input));
  if (!log.ok()) return;
  v1::RecordedRequest request;
  while ((*log)->Next(request).value_or(false)) {
    Require(start == "{" || IsFinite(request.update()));
    Require((*log)->progress() >= 0 && (*log)->progress() <= 1);
  }
  (*log)->TakeNotes();
}

}  // namespace fleetloc::fuzz
