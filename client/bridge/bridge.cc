#include "client/bridge/bridge.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/bridge/dds_node.h"
#include "client/bridge/localization.h"
#include "core/base/status_macros.h"

namespace fleetloc::bridge {
namespace {

using formats::WireReader;

template <typename Clock>
double SecondsOn() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}
double SteadySeconds() { return SecondsOn<std::chrono::steady_clock>(); }

// Carries work from the threads of Fast DDS and the tracker to the bridge's own.
class Inbox {
 public:
  struct Event {
    double arrival_s = 0;
    // Empty if only time has passed.
    std::function<void(double arrival_s)> handle;
    size_t sensor_bytes = 0;
  };

  // Sensor data is dropped while too much of it waits, since newer data will follow.
  void Post(std::function<void(double)> handle, size_t sensor_bytes = 0) {
    constexpr size_t kMaxEvents = 10000;
    constexpr size_t kMaxSensorBytes = size_t{64} << 20;
    const std::scoped_lock lock(mutex_);
    if (events_.size() == kMaxEvents || (sensor_bytes > 0 && sensor_bytes_ > kMaxSensorBytes))
      return;
    sensor_bytes_ += sensor_bytes;
    events_.push_back({SteadySeconds(), std::move(handle), sensor_bytes});
    posted_.notify_one();
  }

  Event Take() {
    std::unique_lock lock(mutex_);
    if (!posted_.wait_for(lock, std::chrono::milliseconds(50),
                          [this] { return !events_.empty(); })) {
      return {SteadySeconds()};
    }
    Event event = std::move(events_.front());
    events_.pop_front();
    sensor_bytes_ -= event.sensor_bytes;
    return event;
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Event> events_;
  size_t sensor_bytes_ = 0;
};

// Particles cost far more of the link than scans do, so they are fetched only for a subscriber.
void RelayParticles(const std::stop_token& stop, const Config& config, const client::Client& client,
                    const Publisher& publisher) {
  v1::GetBeliefRequest request;
  request.set_session(config.session);
  request.set_max_particles(500);
  const client::Client stoppable = client.WithStop(stop);
  while (!stop.stop_requested()) {
    if (publisher.HasSubscribers()) {
      const absl::StatusOr<v1::Belief> belief = stoppable.GetBelief(request);
      if (belief.ok()) publisher.Publish(EncodeParticleCloud(config.params.global_frame, *belief));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

// The topics and their qualities of service are those of Nav2's amcl node and of tf2_ros.
class Bridge {
 public:
  Bridge(const Config& config, std::unique_ptr<DdsNode> node)
      : config_(config), node_(std::move(node)) {}

  absl::Status Run(const client::Client& client, const std::stop_token& stop) {
    const bool watch = config_.watch_only;
    Outputs outputs;
    if (config_.params.tf_broadcast && !watch) {
      FLEETLOC_ASSIGN_OR_RETURN(outputs.tf, node_->Advertise(TfTopic("tf", Qos::kReliable)));
    }
    FLEETLOC_ASSIGN_OR_RETURN(
        outputs.pose, node_->Advertise({config_.Resolve(watch ? "fleetloc/pose" : "amcl_pose"),
                                        kPoseType, Qos::kLatched}));
    FLEETLOC_ASSIGN_OR_RETURN(
        const Publisher particles,
        node_->Advertise({config_.Resolve(watch ? "fleetloc/particle_cloud" : "particle_cloud"),
                          "nav2_msgs/ParticleCloud", Qos::kSensorData}));
    FLEETLOC_ASSIGN_OR_RETURN(
        diagnostics_, node_->Advertise({"/diagnostics", "diagnostic_msgs/DiagnosticArray"}));

    localization_.emplace(config_, client, outputs, [this](const v1::Estimate& estimate) {
      inbox_.Post([this, estimate](double now_s) { localization_->OnEstimate(estimate, now_s); });
    });
    FLEETLOC_RETURN_IF_ERROR(SubscribeToAll());
    const std::jthread relay(RelayParticles, std::cref(config_), client, particles);
    while (!stop.stop_requested()) {
      const Inbox::Event event = inbox_.Take();
      if (event.handle) event.handle(event.arrival_s);
      localization_->Advance(event.arrival_s);
      FLEETLOC_RETURN_IF_ERROR(FollowLidarTypes());
      Report(event.arrival_s);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr char kPoseType[] = "geometry_msgs/PoseWithCovarianceStamped";

  RosTopic TfTopic(const std::string& name, Qos qos) const {
    return {config_.Resolve(config_.global_tf ? "/" + name : name), "tf2_msgs/TFMessage", qos};
  }

  // `handle` runs on the bridge's thread, and returns false if it cannot decode the message.
  absl::Status Subscribe(const RosTopic& topic,
                         std::function<bool(const WireReader&, double)> handle) {
    const auto decode = [this, name = topic.name, handle = std::move(handle)](
                            const std::string& bytes, double now_s) {
      if (handle(WireReader(bytes, formats::Encoding::kCdr), now_s)) return;
      localization_->notes().Add(absl::StrCat("a message on ", name, " is not valid"));
    };
    const bool is_lidar = formats::LidarTypeOf(topic.type).has_value();
    return node_->Subscribe(topic, [this, decode, is_lidar](std::string bytes) {
      const size_t sensor_bytes = is_lidar ? bytes.size() : 0;
      inbox_.Post(std::bind_front(decode, std::move(bytes)), sensor_bytes);
    });
  }

  absl::Status SubscribeToLidar(const std::string& name, formats::LidarType type) {
    if (lidar_types_.contains(name)) node_->Unsubscribe(name);
    lidar_types_[name] = type;
    return Subscribe({name, std::string(NameOf(type)), Qos::kSensorData},
                     std::bind_front(&Localization::OnScan, &*localization_, name, type));
  }

  // A node gives a topic one type, so a subscription changes to the type that is published.
  absl::Status FollowLidarTypes() {
    for (const auto& [name, type] : lidar_types_) {
      const std::set<std::string> published = node_->PublishedTypes(name);
      const auto usable = std::ranges::find_if(
          published, [](const std::string& one) { return formats::LidarTypeOf(one).has_value(); });
      const bool none_usable = usable == published.end();
      localization_->SetUnusableType(name,
                                     none_usable && !published.empty() ? *published.begin() : "");
      if (none_usable || published.contains(std::string(NameOf(type)))) continue;
      FLEETLOC_RETURN_IF_ERROR(SubscribeToLidar(name, *formats::LidarTypeOf(*usable)));
    }
    return absl::OkStatus();
  }

  absl::Status SubscribeToAll() {
    Localization* localization = &*localization_;
    const formats::RosNames& names = config_.params.names;
    for (const std::string& topic : names.scan_topics) {
      // Before any publisher is known, since a discovery server tells only of subscribed topics.
      FLEETLOC_RETURN_IF_ERROR(
          SubscribeToLidar(config_.Resolve(topic), formats::LidarType::kLaserScan));
    }
    FLEETLOC_RETURN_IF_ERROR(Subscribe(TfTopic("tf", Qos::kReliable),
                                       std::bind_front(&Localization::OnTf, localization, false)));
    FLEETLOC_RETURN_IF_ERROR(Subscribe(TfTopic("tf_static", Qos::kLatched),
                                       std::bind_front(&Localization::OnTf, localization, true)));
    if (!names.odom_topic.empty()) {
      FLEETLOC_RETURN_IF_ERROR(
          Subscribe({config_.Resolve(names.odom_topic), "nav_msgs/Odometry", Qos::kSensorData},
                    std::bind_front(&Localization::OnOdometry, localization)));
    }
    if (config_.maps.empty()) {
      FLEETLOC_RETURN_IF_ERROR(Subscribe(
          {config_.Resolve(config_.params.map_topic), "nav_msgs/OccupancyGrid", Qos::kLatched},
          [localization](const WireReader& map, double) { return localization->OnMap(map); }));
    }
    return Subscribe({config_.Resolve("initialpose"), kPoseType},
                     std::bind_front(&Localization::OnInitialPose, localization));
  }

  // Publishes each change within a tenth of a second, and otherwise once a second.
  void Report(double now_s) {
    if (now_s - diagnosed_s_ < 0.1) return;
    diagnosed_s_ = now_s;
    const Diagnosis diagnosis = localization_->Diagnose(now_s);
    const bool changed = std::exchange(message_, diagnosis.message) != diagnosis.message;
    if (changed) config_.log(message_);
    if (changed || now_s - published_s_ >= 1) {
      published_s_ = now_s;
      const double stamp_s = config_.params.use_sim_time ? localization_->stamp_s()
                                                         : SecondsOn<std::chrono::system_clock>();
      diagnostics_.Publish(EncodeDiagnostics(stamp_s, config_.session, diagnosis));
    }
    if (now_s >= next_notes_s_) {
      const std::vector<std::string> notes = localization_->notes().Take();
      for (const std::string& note : notes) config_.log(note);
      // What happens with every scan is summed up twice a minute.
      if (!notes.empty()) next_notes_s_ = now_s + 30;
    }
  }

  const Config& config_;
  // First, since the others' threads post to it until they are destroyed.
  Inbox inbox_;
  std::unique_ptr<DdsNode> node_;
  Publisher diagnostics_;
  std::optional<Localization> localization_;
  // As subscribed to, by topic.
  std::map<std::string, formats::LidarType> lidar_types_;

  std::string message_;
  double diagnosed_s_ = 0;
  double published_s_ = 0;
  double next_notes_s_ = 0;
};

}  // namespace

absl::Status Run(const Config& config, const client::Client& client, const std::stop_token& stop) {
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<DdsNode> node, DdsNode::Join());
  return Bridge(config, std::move(node)).Run(client, stop);
}

}  // namespace fleetloc::bridge
