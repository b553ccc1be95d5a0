#include "client/formats/log/bag_survey.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// Time for every publisher to have been heard, from the first scan on.
constexpr double kSurveySeconds = 10;
// How far a recorder may write the odometry behind the scans.
constexpr double kBagPatienceSeconds = 2;

bool SharesNamespace(const std::string& tf_topic, const std::vector<std::string>& scan_topics) {
  const std::string prefix = tf_topic.substr(0, tf_topic.rfind('/') + 1);
  return std::ranges::any_of(
      scan_topics, [&](const std::string& topic) { return absl::StartsWith(topic, prefix); });
}

// The topic that is called `name`, or else the only one that is so called within a namespace.
std::optional<std::string> MatchTopic(const std::vector<std::string>& topics,
                                      absl::string_view name) {
  std::string suffix = absl::StrCat("/", absl::StripPrefix(name, "/"));
  if (std::ranges::count(topics, suffix) > 0) return suffix;
  const auto matches = [&](const std::string& topic) { return absl::EndsWith(topic, suffix); };
  if (std::ranges::count_if(topics, matches) != 1) return std::nullopt;
  return *std::ranges::find_if(topics, matches);
}

absl::StatusOr<std::string> RequireTopic(const std::vector<std::string>& topics,
                                         const std::string& name, absl::string_view flag) {
  if (std::optional<std::string> topic = MatchTopic(topics, name)) return *topic;
  return absl::NotFoundError(
      absl::StrCat(flag, " ", Quoted(name), " names no single topic of its type; ",
                   topics.empty() ? "there are none" : "the choices are ", QuotedList(topics)));
}

// `topics` must not be empty.
absl::StatusOr<std::string> ChooseTopic(const std::vector<std::string>& topics,
                                        const std::vector<std::string>& usual_names,
                                        absl::string_view advice) {
  if (topics.size() == 1) return topics.front();
  for (const std::string& name : usual_names) {
    if (std::optional<std::string> topic = MatchTopic(topics, name)) return *topic;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("has several topics to choose from (", QuotedList(topics), "); ", advice));
}

template <typename Value>
std::vector<std::string> NamesOf(const std::map<std::string, Value>& by_name) {
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& [name, value] : by_name) names.push_back(name);
  return names;
}

// The first of everything in a bag.
class Survey {
 public:
  explicit Survey(const NameChoices& names) : names_(names) {}

  bool Declare(const Topic& topic) {
    if (types_.size() < kMaxTopics) types_.emplace(topic.name, topic.type);
    return RoleOf(topic) != TopicRole::kNone;
  }

  // Returns whether it is time to try for a plan.
  bool Add(const BagMessage& message) {
    const std::string& topic = message.topic->name;
    const TopicRole role = RoleOf(*message.topic);
    if (role != TopicRole::kStaticTf) WatchOrder(message);
    if (role == TopicRole::kScan) {
      const auto scan =
          scan_frames_.contains(topic) ? std::nullopt : DecodeLaserScan(message.reader());
      if (scan) news_ |= scan_frames_.emplace(topic, scan->header.frame).second;
      if (scan && !first_scan_s_) first_scan_s_ = message.arrival_s;
    } else if (role == TopicRole::kOdometry) {
      if (const auto pose = DecodeOdometry(message.reader()))
        news_ |= odometry_.emplace(topic, *pose).second;
    } else if (const auto transforms = DecodeTf(message.reader())) {
      for (const StampedTransform& transform : *transforms) AddLink(topic, transform);
    }
    return first_scan_s_ && std::abs(message.arrival_s - *first_scan_s_) > kSurveySeconds &&
           std::exchange(news_, false);
  }

  // NotFound if more of the bag might help.
  absl::StatusOr<BagPlan> Plan() const {
    BagPlan plan = {.topics_in_turn = late_topic_ && !clock_stepped_back_};
    FLEETLOC_RETURN_IF_ERROR(ChooseScanTopics(plan));
    plan.filter_tf_by_namespace = std::ranges::any_of(links_, [&](const auto& link) {
      return SharesNamespace(std::get<0>(link.first), plan.scan_topics);
    });
    if (!names_.required.odom_topic.empty()) {
      FLEETLOC_ASSIGN_OR_RETURN(
          plan.odom_topic,
          RequireTopic(NamesOf(odometry_), names_.required.odom_topic, "--odom-topic"));
    }
    absl::Status in_tf = Assemble(plan);
    if (in_tf.ok()) return plan;
    if (!absl::IsNotFound(in_tf) || !plan.odom_topic.empty() ||
        !names_.required.odom_frame.empty()) {
      return in_tf;
    }
    if (odometry_.empty()) {
      const bool has_tf = std::ranges::any_of(
          links_, [](const auto& link) { return absl::EndsWith(std::get<0>(link.first), "/tf"); });
      return has_tf ? in_tf
                    : absl::NotFoundError(
                          "has no odometry: there is no /tf and no nav_msgs/Odometry topic");
    }
    FLEETLOC_ASSIGN_OR_RETURN(plan.odom_topic, ChooseTopic(NamesOf(odometry_), {"odom"},
                                                           "pass the odometry's as --odom-topic"));
    FLEETLOC_RETURN_IF_ERROR(Assemble(plan));
    return plan;
  }

 private:
  void AddLink(const std::string& topic, const StampedTransform& transform) {
    if (links_.size() >= 2 * FrameTree::kMaxLinks || !IsPlausible(transform.parent_from_child))
      return;
    news_ |= links_.try_emplace({topic, transform.header.frame, transform.child}, transform).second;
  }

  void WatchOrder(const BagMessage& message) {
    const auto [last, is_first] =
        last_arrivals_s_.try_emplace(message.topic->name, message.arrival_s);
    late_topic_ |= is_first && message.arrival_s < latest_s_ - kBagPatienceSeconds;
    clock_stepped_back_ |= message.arrival_s < last->second - kBagPatienceSeconds;
    last->second = message.arrival_s;
    latest_s_ = std::max(latest_s_, message.arrival_s);
  }

  absl::Status ChooseScanTopics(BagPlan& plan) const {
    const std::vector<std::string> topics = NamesOf(scan_frames_);
    if (topics.empty()) {
      return absl::NotFoundError(absl::StrCat("has no sensor_msgs/LaserScan messages",
                                              types_.empty() ? "" : "; its topics are ",
                                              QuotedList(NamesOf(types_))));
    }
    for (const std::string& name : names_.required.scan_topics) {
      FLEETLOC_ASSIGN_OR_RETURN(plan.scan_topics.emplace_back(),
                                RequireTopic(topics, name, "--scan-topic"));
    }
    if (plan.scan_topics.empty()) {
      std::vector<std::string> usual_names = names_.preferred.scan_topics;
      usual_names.emplace_back("scan");
      FLEETLOC_ASSIGN_OR_RETURN(
          plan.scan_topics.emplace_back(),
          ChooseTopic(topics, usual_names, "pass --scan-topic once for each lidar"));
    }
    std::ranges::copy_if(
        topics, std::back_inserter(plan.other_scan_topics),
        [&](const std::string& topic) { return std::ranges::count(plan.scan_topics, topic) == 0; });
    return absl::OkStatus();
  }

  absl::Status Assemble(BagPlan& plan) const {
    plan.assembler = std::make_unique<ScanAssembler>(names_, kBagPatienceSeconds);
    for (const auto& [key, transform] : links_) {
      const std::string& topic = std::get<0>(key);
      if (plan.filter_tf_by_namespace && !SharesNamespace(topic, plan.scan_topics)) continue;
      plan.assembler->ExpectTransform(transform, absl::EndsWith(topic, "/tf_static"));
    }
    if (!plan.odom_topic.empty()) plan.assembler->ExpectOdometry(odometry_.at(plan.odom_topic));
    for (const std::string& topic : plan.scan_topics) {
      FLEETLOC_RETURN_IF_ERROR(plan.assembler->Prepare(scan_frames_.at(topic)));
    }
    return absl::OkStatus();
  }

  const NameChoices& names_;
  // By topic.
  std::map<std::string, std::string> types_;
  std::map<std::string, std::string> scan_frames_;
  std::map<std::string, StampedTransform> odometry_;
  // By topic, parent and child.
  std::map<std::tuple<std::string, std::string, std::string>, StampedTransform> links_;

  std::optional<double> first_scan_s_;
  bool news_ = false;

  std::map<std::string, double> last_arrivals_s_;
  double latest_s_ = 0;
  bool late_topic_ = false;
  bool clock_stepped_back_ = false;
};

}  // namespace

TopicRole RoleOf(const Topic& topic) {
  if (topic.type == "sensor_msgs/LaserScan") return TopicRole::kScan;
  if (topic.type == "nav_msgs/Odometry") return TopicRole::kOdometry;
  if (topic.type != "tf2_msgs/TFMessage" && topic.type != "tf/tfMessage") return TopicRole::kNone;
  if (absl::EndsWith(topic.name, "/tf")) return TopicRole::kTf;
  return absl::EndsWith(topic.name, "/tf_static") ? TopicRole::kStaticTf : TopicRole::kNone;
}

bool BagPlan::Uses(const Topic& topic) const {
  switch (RoleOf(topic)) {
    case TopicRole::kScan:
      return std::ranges::count(scan_topics, topic.name) > 0;
    case TopicRole::kOdometry:
      return topic.name == odom_topic;
    case TopicRole::kNone:
      return false;
    default:
      return !filter_tf_by_namespace || SharesNamespace(topic.name, scan_topics);
  }
}

absl::StatusOr<BagPlan> SurveyBag(const std::filesystem::path& path,
                                  const std::vector<std::filesystem::path>& files,
                                  const NameChoices& names) {
  // Each try costs time in proportion to the links, and a bag could bring a new one in each
  // message.
  constexpr int kMaxTries = 100;
  Survey survey(names);
  Notes cuts;
  const std::unique_ptr<Bag> bag =
      OpenBag(files, {[&](const Topic& topic) { return survey.Declare(topic); }, &cuts});
  BagMessage message;
  for (int tries = 0;;) {
    FLEETLOC_ASSIGN_OR_RETURN(const bool more, bag->Next(message));
    if (more && (!survey.Add(message) || ++tries > kMaxTries)) continue;
    absl::StatusOr<BagPlan> plan = survey.Plan();
    if (plan.ok()) return plan;
    if (more && absl::IsNotFound(plan.status())) continue;
    std::vector<std::string> problems = cuts.Take();
    problems.emplace(problems.begin(), plan.status().message());
    return FileError(path, absl::StrJoin(problems, ". "));
  }
}

}  // namespace fleetloc::formats
