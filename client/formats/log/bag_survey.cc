#include "client/formats/log/bag_survey.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/formats/io/text.h"
#include "client/formats/log/lidar_census.h"
#include "client/formats/log/lidar_choice.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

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

absl::Status SeveralTopics(const std::vector<std::string>& topics, absl::string_view advice) {
  return absl::InvalidArgumentError(
      absl::StrCat("has several topics to choose from (", QuotedList(topics), "); ", advice));
}

std::optional<std::string> MatchAnyTopic(const std::vector<std::string>& topics,
                                         const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::optional<std::string> topic = MatchTopic(topics, name)) return topic;
  }
  return std::nullopt;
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
  explicit Survey(const NameChoices& names)
      : names_(names), lidars_(!names.required.scan_topics.empty()) {}

  bool Declare(const Topic& topic) {
    if (types_.size() < kMaxTopics) types_.emplace(topic.name, topic.type);
    lidars_.Declare(topic);
    return RoleOf(topic) != TopicRole::kNone;
  }

  // Returns whether it is time to try for a plan.
  bool Add(const BagMessage& message) {
    const std::string& topic = message.topic->name;
    const TopicRole role = RoleOf(*message.topic);
    if (role != TopicRole::kStaticTf) WatchOrder(message);
    if (role == TopicRole::kScan) {
      news_ |= lidars_.Add(message);
    } else if (role == TopicRole::kOdometry) {
      if (const auto pose = DecodeOdometry(message.reader()))
        news_ |= odometry_.emplace(topic, *pose).second;
    } else if (const auto transforms = DecodeTf(message.reader())) {
      for (const StampedTransform& transform : *transforms) AddLink(topic, transform);
    }
    return lidars_.IsComplete(message.arrival_s) && std::exchange(news_, false);
  }

  // NotFound if more of the bag might help.
  absl::StatusOr<BagPlan> Plan() const {
    std::map<std::string, std::string> problems = lidars_.problems();
    FLEETLOC_ASSIGN_OR_RETURN(std::vector<std::string> chosen, ChooseScanTopics(problems));
    FLEETLOC_ASSIGN_OR_RETURN(BagPlan plan, PlanFor(std::move(chosen)));
    for (const auto& [name, topic] : lidars_.topics()) {
      if (std::ranges::count(plan.scan_topics, name) == 0) plan.other_scan_topics.push_back(name);
    }
    for (const auto& [name, problem] : problems) {
      plan.unusable_topics.push_back(CannotUse(name, problem));
    }
    for (const auto& [frame, mount] : names_.required.mounts) {
      const auto in_frame = [&](const std::string& name) { return FrameOf(name) == frame; };
      if (std::ranges::none_of(plan.scan_topics, in_frame)) {
        return absl::NotFoundError(absl::StrCat("--mount names the frame ", Quoted(frame),
                                                ", but the scans on ", QuotedList(plan.scan_topics),
                                                " are not in it"));
      }
    }
    return plan;
  }

 private:
  absl::StatusOr<BagPlan> PlanFor(std::vector<std::string> scan_topics) const {
    BagPlan plan = {.scan_topics = std::move(scan_topics),
                    .topics_in_turn = late_topic_ && !clock_stepped_back_};
    plan.filter_tf_by_namespace = std::ranges::any_of(links_, [&](const auto& link) {
      return SharesNamespace(std::get<0>(link.first), plan.scan_topics);
    });
    const std::vector<std::string> odometry = NamesOf(odometry_);
    if (!names_.required.odom_topic.empty()) {
      FLEETLOC_ASSIGN_OR_RETURN(plan.odom_topic,
                                RequireTopic(odometry, names_.required.odom_topic, "--odom-topic"));
    }
    absl::Status in_tf = Assemble(plan);
    if (in_tf.ok()) return plan;
    if (!absl::IsNotFound(in_tf) || !plan.odom_topic.empty() ||
        !names_.required.odom_frame.empty()) {
      return in_tf;
    }
    if (odometry.empty()) {
      const bool has_tf = std::ranges::any_of(
          links_, [](const auto& link) { return absl::EndsWith(std::get<0>(link.first), "/tf"); });
      return has_tf ? in_tf
                    : absl::NotFoundError(
                          "has no odometry: there is no /tf and no nav_msgs/Odometry topic");
    }
    plan.odom_topic =
        odometry.size() == 1 ? odometry.front() : MatchTopic(odometry, "odom").value_or("");
    if (plan.odom_topic.empty())
      return SeveralTopics(odometry, "pass the odometry's as --odom-topic");
    FLEETLOC_RETURN_IF_ERROR(Assemble(plan));
    return plan;
  }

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

  const std::string& FrameOf(const std::string& topic) const {
    return lidars_.topics().at(topic).frame;
  }

  std::string WithType(const std::string& topic) const {
    const auto type = types_.find(topic);
    if (type == types_.end()) return Quoted(topic);
    return absl::StrCat(Quoted(topic), " (", absl::CHexEscape(type->second), ")");
  }

  std::string CannotUse(const std::string& topic, absl::string_view problem) const {
    return absl::StrCat("cannot use ", WithType(topic), ": ", problem);
  }

  absl::StatusOr<std::string> RequireTopic(const std::vector<std::string>& topics,
                                           const std::string& name, absl::string_view flag) const {
    if (std::optional<std::string> topic = MatchTopic(topics, name)) return *topic;
    std::string problem = absl::StrCat(Quoted(name), " names no single topic of its type");
    if (const std::optional<std::string> other = MatchTopic(NamesOf(types_), name)) {
      const auto known = lidars_.problems().find(*other);
      problem = CannotUse(*other, known != lidars_.problems().end()
                                      ? known->second
                                      : "it has no messages of a type that the flag takes");
    }
    return absl::NotFoundError(absl::StrCat(
        flag, " ", problem, topics.empty() ? "; there is no other" : "; the choices are ",
        QuotedList(topics)));
  }

  absl::Status NoLidar() const {
    constexpr size_t kMaxListed = 20;
    std::vector<std::string> names = NamesOf(types_);
    // The user may have taken these for a lidar's.
    std::ranges::stable_partition(names, [&](const std::string& name) {
      return Mentions(name + types_.at(name),
                      {"scan", "laser", "lidar", "point", "packet", "livox"});
    });
    std::string text = absl::StrCat("has no ", kLidarTypeNames, " messages that can be used");
    for (size_t i = 0; i < std::min(names.size(), kMaxListed); ++i) {
      absl::StrAppend(&text, i == 0 ? "; its topics are " : ", ", WithType(names[i]));
    }
    if (names.size() > kMaxListed)
      absl::StrAppend(&text, " and ", names.size() - kMaxListed, " more");
    for (const auto& [name, problem] : lidars_.problems() | std::views::take(kMaxListed)) {
      absl::StrAppend(&text, "; ", CannotUse(name, problem));
    }
    return absl::NotFoundError(text);
  }

  // Adds to `problems` why a topic was no candidate.
  absl::StatusOr<std::vector<std::string>> ChooseScanTopics(
      std::map<std::string, std::string>& problems) const {
    const std::vector<std::string> topics = NamesOf(lidars_.topics());
    std::vector<std::string> plain;
    for (const auto& [name, topic] : lidars_.topics()) {
      if (topic.type == LidarType::kLaserScan) plain.push_back(name);
    }
    std::vector<std::string> chosen;
    for (const std::string& name : names_.required.scan_topics) {
      FLEETLOC_ASSIGN_OR_RETURN(
          chosen.emplace_back(),
          RequireTopic(MatchTopic(plain, name) ? plain : topics, name, "--scan-topic"));
    }
    if (!chosen.empty()) return chosen;
    if (topics.empty()) return NoLidar();

    // A robot's own localizer most likely used the only plain scan, or the one of the usual name.
    if (plain.size() == 1) return plain;
    std::vector<std::string> usual_names = names_.preferred.scan_topics;
    usual_names.emplace_back("scan");
    std::optional<std::string> usual = MatchAnyTopic(plain, usual_names);
    if (!usual) usual = MatchAnyTopic(topics, names_.preferred.scan_topics);
    if (usual) return std::vector{*usual};
    return ChooseAmongMounted(problems);
  }

  absl::StatusOr<std::vector<std::string>> ChooseAmongMounted(
      std::map<std::string, std::string>& problems) const {
    // Each costs a plan.
    constexpr size_t kMaxCandidates = 64;
    absl::Status several = SeveralTopics(NamesOf(lidars_.topics()),
                                         "pass --scan-topic once for each lidar of one robot");
    if (lidars_.topics().size() > kMaxCandidates) return several;
    std::vector<MountedTopic> candidates;
    absl::Status first_failure;
    for (const auto& [name, topic] : lidars_.topics()) {
      const absl::StatusOr<MountedTopic> mounted = Mount(topic);
      if (mounted.ok()) {
        candidates.push_back(*mounted);
      } else {
        problems[name] = std::string(mounted.status().message());
        first_failure.Update(mounted.status());
      }
    }
    if (candidates.empty()) return first_failure;
    const std::optional<std::vector<std::string>> chosen = ChooseLidars(std::move(candidates));
    if (!chosen) return several;
    return *chosen;
  }

  absl::StatusOr<MountedTopic> Mount(const LidarTopic& topic) const {
    FLEETLOC_ASSIGN_OR_RETURN(const BagPlan plan, PlanFor({topic.name}));
    const RobotFrames& frames = *plan.assembler->frames();
    const LidarMount& mount = plan.assembler->mount(topic.frame);
    FLEETLOC_RETURN_IF_ERROR(CheckOnRobot(mount, frames));
    std::set<std::string> robot = {frames.base};
    for (const auto& [key, transform] : links_) {
      const std::string& tf = std::get<0>(key);
      if (absl::EndsWith(tf, "/tf") && SharesNamespace(tf, plan.scan_topics)) robot.insert(tf);
    }
    return MountedTopic{.topic = topic,
                        .robot = absl::StrJoin(robot, " "),
                        .in_base_frame = topic.frame == frames.base && !mount.given,
                        .base_from_lidar = mount.At({}).base_from_lidar};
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
      FLEETLOC_RETURN_IF_ERROR(plan.assembler->Prepare(FrameOf(topic)));
    }
    return absl::OkStatus();
  }

  const NameChoices& names_;
  // By topic.
  std::map<std::string, std::string> types_;
  std::map<std::string, StampedTransform> odometry_;
  // By topic, parent and child.
  std::map<std::tuple<std::string, std::string, std::string>, StampedTransform> links_;

  LidarCensus lidars_;
  bool news_ = false;

  std::map<std::string, double> last_arrivals_s_;
  double latest_s_ = 0;
  bool late_topic_ = false;
  bool clock_stepped_back_ = false;
};

}  // namespace

TopicRole RoleOf(const Topic& topic) {
  if (LidarTypeOf(topic.type)) return TopicRole::kScan;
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
