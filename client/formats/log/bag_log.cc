#include "client/formats/log/bag_log.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/formats/io/text.h"
#include "client/formats/log/bag_survey.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

class BagLog final : public LogReader {
 public:
  BagLog(std::filesystem::path path, const std::vector<std::filesystem::path>& files, BagPlan plan,
         const NameChoices& names)
      : path_(std::move(path)), plan_(std::move(plan)), assembler_(*plan_.assembler) {
    DescribePlan(names);
    const bool scans_were_guessed = names.required.scan_topics.empty();
    const auto wants = [this, scans_were_guessed](const Topic& topic) {
      // A lidar that began after the survey is read just to tell the user of it. Clouds are too
      // large for that, and are often not a lidar's.
      return plan_.Uses(topic) ||
             (scans_were_guessed && RoleOf(topic) == TopicRole::kScan && !topic.is_cloud() &&
              std::ranges::count(plan_.other_scan_topics, topic.name) == 0);
    };
    if (!plan_.topics_in_turn) {
      bag_ = OpenBag(files, {wants, &notes()});
      return;
    }
    std::vector<std::unique_ptr<Bag>> bags;
    for (const TopicRole role : {TopicRole::kStaticTf, TopicRole::kTf, TopicRole::kOdometry}) {
      bags.push_back(OpenBag(
          files,
          {[=](const Topic& topic) { return RoleOf(topic) == role && wants(topic); }, &notes()}));
    }
    for (const std::string& name : plan_.scan_topics) {
      bags.push_back(OpenBag(
          files,
          {[=](const Topic& topic) { return topic.name == name && wants(topic); }, &notes()}));
    }
    bag_ = MergeBags(std::move(bags));
  }

  absl::StatusOr<bool> Next(v1::RecordedRequest& request) override {
    v1::UpdateRequest& update = *request.mutable_update();
    while (true) {
      if (const std::optional<absl::Status> lacking = assembler_.Next(now_s_, update)) {
        if (!lacking->ok())
          notes().Count(std::string(lacking->message()), AtStamp(update.stamp_s()));
        return true;
      }
      if (std::isinf(now_s_)) return damage_.ok() ? absl::StatusOr<bool>(false) : damage_;
      BagMessage message;
      // The scans that wait are still good, so damage is reported after them.
      const absl::StatusOr<bool> more = bag_->Next(message);
      damage_ = more.status();
      now_s_ = more.value_or(false) ? message.arrival_s : INFINITY;
      if (more.value_or(false) && !Add(message)) {
        notes().Count(absl::StrCat("skipped a damaged message on ", Quoted(message.topic->name)),
                      AtStamp(message.arrival_s));
      }
    }
  }

  std::optional<Joint> joint() const override { return assembler_.joint(); }

  double progress() const override { return bag_->progress(); }

  std::vector<std::string> TakeNotes() override {
    std::vector<std::string> taken = notes().Take();
    for (std::string& note : taken) note = absl::StrCat(path_.string(), ": ", note);
    return taken;
  }

  Notes& notes() { return assembler_.notes(); }

 private:
  // Tells only of the choices that the user might have made otherwise.
  void DescribePlan(const NameChoices& names) {
    if (names.required.scan_topics.empty()) {
      if (plan_.scan_topics.size() + plan_.other_scan_topics.size() > 1) {
        NoteChoice(plan_.other_scan_topics);
      }
      for (const std::string& note : plan_.unusable_topics) notes().Add(note);
    }
    if (names.required.odom_topic.empty() && !plan_.odom_topic.empty()) {
      notes().Add(absl::StrCat("tf has no odometry; using ", Quoted(plan_.odom_topic)));
    }
    const RobotFrames& frames = *assembler_.frames();
    for (const auto& [name, used] : {std::pair(&RosNames::odom_frame, frames.odom),
                                     std::pair(&RosNames::base_frame, frames.base)}) {
      const std::string preferred = FrameName(names.preferred.*name);
      if ((names.required.*name).empty() && !preferred.empty() && preferred != used) {
        notes().Add(absl::StrCat("lacks the parameter file's frame ", Quoted(preferred), "; using ",
                                 Quoted(used)));
      }
    }
  }

  void NoteChoice(const std::vector<std::string>& unused) {
    notes().Add(absl::StrCat("using the scans on ", QuotedList(plan_.scan_topics),
                             unused.empty() ? "" : " and not those on ", QuotedList(unused),
                             "; choose with --scan-topic, once for each lidar"));
  }

  // Returns false if the message cannot be decoded.
  bool Add(const BagMessage& message) {
    const TopicRole role = RoleOf(*message.topic);
    if (role == TopicRole::kOdometry)
      return assembler_.AddOdometry(message.reader(), message.arrival_s);
    if (role != TopicRole::kScan) {
      return assembler_.AddTf(message.reader(), role == TopicRole::kStaticTf, message.arrival_s);
    }
    if (plan_.Uses(*message.topic)) {
      return assembler_.AddScan(*LidarTypeOf(message.topic->type), message.reader(),
                                message.arrival_s);
    }
    NoteChoice({message.topic->name});
    return true;
  }

  std::filesystem::path path_;
  BagPlan plan_;
  ScanAssembler& assembler_;
  std::unique_ptr<Bag> bag_;
  // The last arrival; infinite after the end.
  double now_s_ = 0;
  absl::Status damage_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LogReader>> OpenBagLog(const std::filesystem::path& path,
                                                      const NameChoices& names) {
  std::vector<std::filesystem::path> files = {path};
  Notes folder_notes;
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    FLEETLOC_ASSIGN_OR_RETURN(files, ListBagFiles(path, folder_notes));
  } else if (!std::filesystem::is_regular_file(path, error)) {
    return FileError(path, "a bag cannot be read from a pipe, since its start is read twice");
  }
  FLEETLOC_ASSIGN_OR_RETURN(BagPlan plan, SurveyBag(path, files, names));
  auto log = std::make_unique<BagLog>(path, files, std::move(plan), names);
  for (const std::string& note : folder_notes.Take()) log->notes().Add(note);
  return log;
}

}  // namespace fleetloc::formats
