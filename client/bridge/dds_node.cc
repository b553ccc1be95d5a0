#include "client/bridge/dds_node.h"

#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>

#include <cstdlib>
#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/domain/DomainParticipantListener.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/dds/topic/TypeSupport.hpp>
#include <list>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "core/base/status_macros.h"

namespace fleetloc::bridge {
namespace {

namespace dds = eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;
using eprosima::fastrtps::types::ReturnCode_t;

// Any ROS type, as a std::string of its serialized bytes.
class SerializedType final : public dds::TopicDataType {
 public:
  explicit SerializedType(const std::string& name) {
    setName(name.c_str());
    // Only the first size of a buffer, which grows.
    m_typeSize = 256;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }

  bool serialize(void* data, rtps::SerializedPayload_t* payload) override {
    const std::string& bytes = *static_cast<std::string*>(data);
    if (bytes.size() > payload->max_size) return false;
    std::memcpy(payload->data, bytes.data(), bytes.size());
    payload->length = static_cast<uint32_t>(bytes.size());
    payload->encapsulation = bytes[1] == 0 ? CDR_BE : CDR_LE;
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t* payload, void* data) override {
    static_cast<std::string*>(data)->assign(reinterpret_cast<char*>(payload->data),
                                            payload->length);
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void* data) override {
    return [data] { return static_cast<uint32_t>(static_cast<std::string*>(data)->size()); };
  }
  void* createData() override { return new std::string; }
  void deleteData(void* data) override { delete static_cast<std::string*>(data); }
  bool getKey(void*, rtps::InstanceHandle_t*, bool) override { return false; }
};

class Listener final : public dds::DataReaderListener {
 public:
  explicit Listener(std::function<void(std::string)> on_message)
      : on_message_(std::move(on_message)) {}

  void on_data_available(dds::DataReader* reader) override {
    std::string bytes;
    dds::SampleInfo info;
    while (reader->take_next_sample(&bytes, &info) == ReturnCode_t::RETCODE_OK) {
      const bool own = info.sample_identity.writer_guid().guidPrefix == reader->guid().guidPrefix;
      if (info.valid_data && !own) on_message_(std::exchange(bytes, {}));
    }
  }

 private:
  std::function<void(std::string)> on_message_;
};

// The publishers of the graph.
class Directory final : public dds::DomainParticipantListener {
 public:
  void on_publisher_discovery(dds::DomainParticipant*,
                              rtps::WriterDiscoveryInfo&& change) override {
    const absl::MutexLock lock(&mutex_);
    std::map<rtps::GUID_t, std::string>& types = types_[change.info.topicName().to_string()];
    if (change.status == rtps::WriterDiscoveryInfo::REMOVED_WRITER) {
      types.erase(change.info.guid());
    } else {
      types[change.info.guid()] = change.info.typeName().to_string();
    }
    if (types.empty()) types_.erase(change.info.topicName().to_string());
  }

  std::set<std::string> TypesOn(const std::string& topic) const {
    const absl::MutexLock lock(&mutex_);
    std::set<std::string> names;
    if (const auto found = types_.find("rt" + topic); found != types_.end()) {
      for (const auto& [writer, type] : found->second) {
        names.insert(absl::StrReplaceAll(absl::StripSuffix(type, "_"), {{"::msg::dds_::", "/"}}));
      }
    }
    return names;
  }

 private:
  mutable absl::Mutex mutex_;
  // By topic and publisher, all as DDS names them.
  std::map<std::string, std::map<rtps::GUID_t, std::string>> types_ ABSL_GUARDED_BY(mutex_);
};

template <typename EndpointQos>
EndpointQos WithPolicies(EndpointQos endpoint, Qos qos, int depth) {
  endpoint.reliability().kind =
      qos == Qos::kSensorData ? dds::BEST_EFFORT_RELIABILITY_QOS : dds::RELIABLE_RELIABILITY_QOS;
  endpoint.durability().kind =
      qos == Qos::kLatched ? dds::TRANSIENT_LOCAL_DURABILITY_QOS : dds::VOLATILE_DURABILITY_QOS;
  endpoint.history().kind = dds::KEEP_LAST_HISTORY_QOS;
  endpoint.history().depth = depth;
  endpoint.endpoint().history_memory_policy = rtps::DYNAMIC_REUSABLE_MEMORY_MODE;
  endpoint.data_sharing().off();
  return endpoint;
}

absl::Status Refused(const RosTopic& topic) {
  return absl::InternalError(
      absl::StrCat("Fast DDS refused the topic ", topic.name, " of type ", topic.type));
}

class FastDdsNode final : public DdsNode {
 public:
  FastDdsNode(std::unique_ptr<Directory> directory, dds::DomainParticipant* participant)
      : directory_(std::move(directory)),
        participant_(participant),
        publisher_(participant->create_publisher(dds::PUBLISHER_QOS_DEFAULT)),
        subscriber_(participant->create_subscriber(dds::SUBSCRIBER_QOS_DEFAULT)) {}

  ~FastDdsNode() override {
    participant_->delete_contained_entities();
    dds::DomainParticipantFactory::get_instance()->delete_participant(participant_);
  }

  absl::StatusOr<Publisher> Advertise(const RosTopic& topic) override {
    FLEETLOC_ASSIGN_OR_RETURN(dds::Topic* const found, FindOrCreate(topic));
    const int depth = topic.qos == Qos::kLatched ? 1 : kDepth;
    dds::DataWriter* writer = publisher_->create_datawriter(
        found, WithPolicies(publisher_->get_default_datawriter_qos(), topic.qos, depth));
    if (writer == nullptr) return Refused(topic);
    return Publisher(writer);
  }

  absl::Status Subscribe(const RosTopic& topic,
                         std::function<void(std::string)> on_message) override {
    FLEETLOC_ASSIGN_OR_RETURN(dds::Topic* const found, FindOrCreate(topic));
    const dds::DataReader* reader = subscriber_->create_datareader(
        found, WithPolicies(subscriber_->get_default_datareader_qos(), topic.qos, kDepth),
        &listeners_.emplace_back(std::move(on_message)));
    return reader == nullptr ? Refused(topic) : absl::OkStatus();
  }

  void Unsubscribe(const std::string& topic) override {
    subscriber_->delete_datareader(subscriber_->lookup_datareader("rt" + topic));
    participant_->delete_topic(topics_.extract(topic).mapped());
  }

  std::set<std::string> PublishedTypes(const std::string& topic) const override {
    return directory_->TypesOn(topic);
  }

 private:
  // As for tf.
  static constexpr int kDepth = 100;

  // "/scan" of "sensor_msgs/LaserScan" is "rt/scan" of "sensor_msgs::msg::dds_::LaserScan_".
  absl::StatusOr<dds::Topic*> FindOrCreate(const RosTopic& topic) {
    const std::string type = absl::StrReplaceAll(topic.type, {{"/", "::msg::dds_::"}}) + "_";
    if (participant_->find_type(type).empty()) {
      participant_->register_type(dds::TypeSupport(new SerializedType(type)));
    }
    dds::Topic*& found = topics_[topic.name];
    if (found == nullptr)
      found = participant_->create_topic("rt" + topic.name, type, dds::TOPIC_QOS_DEFAULT);
    if (found == nullptr || found->get_type_name() != type) return Refused(topic);
    return found;
  }

  std::unique_ptr<Directory> directory_;
  dds::DomainParticipant* participant_;
  dds::Publisher* publisher_;
  dds::Subscriber* subscriber_;
  std::map<std::string, dds::Topic*> topics_;
  std::list<Listener> listeners_;
};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Shared memory is left out: it fails silently between Fast DDS versions, users and containers.
void UseUdp(bool localhost_only, dds::DomainParticipantQos& qos) {
  const auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  // A cloud comes in one burst, and is lost if any part is. Linux grants up to net.core.rmem_max.
  udp->receiveBufferSize = 32 << 20;
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports = {udp};
  if (!localhost_only) return;

  // Without multicast, discovery tries the ports of this many participants, as ROS 2 does.
  udp->maxInitialPeersRange = 32;
  udp->interfaceWhiteList = {"127.0.0.1"};
  rtps::Locator_t localhost;
  rtps::IPLocator::setIPv4(localhost, "127.0.0.1");
  auto& discovery = qos.wire_protocol().builtin;
  discovery.initialPeersList.clear();
  discovery.initialPeersList.push_back(localhost);
  discovery.metatrafficMulticastLocatorList.clear();
  discovery.metatrafficUnicastLocatorList.push_back(localhost);
}

}  // namespace

void Publisher::Publish(std::string message) const { writer_->write(&message); }

bool Publisher::HasSubscribers() const {
  dds::PublicationMatchedStatus matched;
  writer_->get_publication_matched_status(matched);
  return matched.current_count > 0;
}

absl::StatusOr<std::unique_ptr<DdsNode>> DdsNode::Join() {
  // Higher domains would need ports above 65535.
  constexpr uint32_t kMaxDomain = 232;
  uint32_t domain = 0;
  const std::string domain_text = Variable("ROS_DOMAIN_ID");
  if (!domain_text.empty() && (!absl::SimpleAtoi(domain_text, &domain) || domain > kMaxDomain)) {
    return absl::InvalidArgumentError(
        absl::StrCat("ROS_DOMAIN_ID is \"", domain_text, "\"; expected 0 to ", kMaxDomain));
  }
  const std::string range = Variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
  if (range == "OFF") {
    return absl::InvalidArgumentError(
        "ROS_AUTOMATIC_DISCOVERY_RANGE is OFF, so no node can be found");
  }
  const bool localhost_only = range == "LOCALHOST" || Variable("ROS_LOCALHOST_ONLY") == "1";

  dds::DomainParticipantFactory& factory = *dds::DomainParticipantFactory::get_instance();
  factory.load_profiles();
  dds::DomainParticipantQos qos = factory.get_default_participant_qos();
  qos.name("fleetloc");
  // An XML profile's own transports stay.
  if (localhost_only || qos.transport().use_builtin_transports) UseUdp(localhost_only, qos);
  auto directory = std::make_unique<Directory>();
  // With a mask, the directory would take the readers' data from their own listeners.
  dds::DomainParticipant* participant =
      factory.create_participant(domain, qos, directory.get(), dds::StatusMask::none());
  if (participant == nullptr)
    return absl::UnavailableError(absl::StrCat("cannot join DDS domain ", domain));
  return std::make_unique<FastDdsNode>(std::move(directory), participant);
}

}  // namespace fleetloc::bridge
