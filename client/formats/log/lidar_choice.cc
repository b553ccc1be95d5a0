#include "client/formats/log/lidar_choice.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace fleetloc::formats {
namespace {

// The frames of one device, such as an Ouster's sensor and lidar frames, are closer than this.
constexpr double kSameDeviceM = 0.07;
// Fewer come from bumpers, sonars and cliff sensors.
constexpr size_t kFewestLidarPoints = 32;

// The best first.
enum class Source { kLidar, kMerged, kCamera, kOther };

Source SourceOf(const MountedTopic& mounted) {
  const LidarTopic& topic = mounted.topic;
  if (!topic.repeats || topic.size < kFewestLidarPoints) return Source::kOther;
  const std::string names = topic.name + " " + topic.frame;
  if (Mentions(names, {"costmap", "voxel", "debug"})) return Source::kOther;
  if (Mentions(names, {"camera", "depth", "optical"})) return Source::kCamera;
  const bool merged =
      mounted.in_base_frame || Mentions(names, {"merge", "combined", "concat", "fused", "virtual",
                                                "_multi", "base_link", "base_footprint"});
  return merged ? Source::kMerged : Source::kLidar;
}

// Among the topics of one device, the least is the best. A filtered scan is rid of the robot's own
// body, but a filtered cloud may have lost its floor, its walls or its times.
auto PreferenceOf(const MountedTopic& mounted) {
  const LidarTopic& topic = mounted.topic;
  const bool is_cloud = topic.type == LidarType::kCloud;
  return std::tuple(topic.type, !topic.has_point_times,
                    is_cloud ? -static_cast<double>(topic.size) : 0,
                    Mentions(topic.name, {"filter"}) == is_cloud, topic.name);
}

// As "/a/scan" and "/b/scan" in one frame: robots of one model, or lidars that tf cannot tell
// apart.
bool AreTwins(const LidarTopic& a, const LidarTopic& b) {
  const size_t a_rest = a.name.find('/', 1);
  const size_t b_rest = b.name.find('/', 1);
  return a.frame == b.frame && a_rest != std::string::npos && b_rest != std::string::npos &&
         a.name.substr(a_rest) == b.name.substr(b_rest) && !Mentions(a.name + b.name, {"filter"});
}

}  // namespace

bool Mentions(const std::string& name, std::initializer_list<absl::string_view> words) {
  const std::string lower = absl::AsciiStrToLower(name);
  return std::ranges::any_of(
      words, [&](absl::string_view word) { return absl::StrContains(lower, word); });
}

std::optional<std::vector<std::string>> ChooseLidars(std::vector<MountedTopic> topics) {
  Source best = Source::kOther;
  for (const MountedTopic& topic : topics) {
    if (topic.robot != topics.front().robot) return std::nullopt;
    best = std::min(best, SourceOf(topic));
  }
  std::erase_if(topics, [&](const MountedTopic& topic) { return SourceOf(topic) != best; });
  std::ranges::sort(topics, {}, PreferenceOf);

  std::vector<std::string> chosen;
  for (auto next = topics.begin(); next != topics.end(); ++next) {
    const auto same_device = std::find_if(topics.begin(), next, [&](const MountedTopic& better) {
      // Merged scans cover the same lidars, wherever their frames are.
      return best == Source::kMerged ||
             Distance(better.base_from_lidar, next->base_from_lidar) < kSameDeviceM;
    });
    if (same_device == next) {
      chosen.push_back(next->topic.name);
    } else if (AreTwins(same_device->topic, next->topic)) {
      return std::nullopt;
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace fleetloc::formats
