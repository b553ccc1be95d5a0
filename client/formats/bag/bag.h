#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/io/input.h"
#include "client/formats/io/notes.h"
#include "client/formats/ros/lidar_message.h"
#include "client/formats/ros/wire_reader.h"

namespace fleetloc::formats {

// Of any record but a point cloud.
inline constexpr size_t kMaxMessageBytes = size_t{16} << 20;
inline constexpr size_t kMaxTopics = 10000;
// Longer names of topics and types are shortened.
inline constexpr size_t kMaxNameBytes = 256;

struct Topic {
  Topic(absl::string_view raw_name, absl::string_view raw_type, Encoding wire_encoding);

  size_t max_message_bytes() const { return is_cloud() ? kMaxCloudBytes : kMaxMessageBytes; }
  bool is_cloud() const { return LidarTypeOf(type) == LidarType::kCloud; }

  // With a leading slash.
  std::string name;
  // In ROS 1's form, as in "sensor_msgs/LaserScan".
  std::string type;
  Encoding encoding;
};

// Valid until the next one is read.
struct BagMessage {
  const Topic* topic = nullptr;
  double arrival_s = 0;
  absl::string_view data;

  WireReader reader() const { return WireReader(data, topic->encoding); }
};

// Serialized messages in the order in which they were written. No index is used, since a bag that
// was cut off has none.
class Bag {
 public:
  virtual ~Bag() = default;

  // Returns false at the end, or at a cut, which it notes.
  virtual absl::StatusOr<bool> Next(BagMessage& message) = 0;
  virtual double progress() const = 0;
};

struct BagRequest {
  // Asked about each topic before its first message. The others' messages are skipped.
  std::function<bool(const Topic&)> wants;
  // Must outlive the bag.
  Notes* notes = nullptr;
};

// Whether a file that begins with these 16 bytes is a bag, whether or not it can be read.
bool IsBag(absl::string_view start);

// Reads the files one after another.
std::unique_ptr<Bag> OpenBag(std::vector<std::filesystem::path> files, BagRequest request);

// Reads the bags side by side, in order of arrival.
std::unique_ptr<Bag> MergeBags(std::vector<std::unique_ptr<Bag>> bags);

// The files of the one recording in a folder, in order.
absl::StatusOr<std::vector<std::filesystem::path>> ListBagFiles(const std::filesystem::path& folder,
                                                                Notes& notes);

}  // namespace fleetloc::formats
