#include "client/formats/bag/bag.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/formats/bag/bag_file.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

constexpr absl::string_view kObsoleteMagic = "#ROSRECORD V";
constexpr absl::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

class SplitBag final : public Bag {
 public:
  SplitBag(std::vector<std::filesystem::path> files, BagRequest request)
      : files_(std::move(files)), request_(std::move(request)) {}

  absl::StatusOr<bool> Next(BagMessage& message) override {
    for (; index_ < files_.size(); ++index_, file_.reset()) {
      if (!file_) FLEETLOC_RETURN_IF_ERROR(OpenFile(files_[index_]));
      if (!file_) continue;
      FLEETLOC_ASSIGN_OR_RETURN(const bool more, file_->Next(message));
      if (!more) continue;
      // rosbag2 can compress each message. No CDR message begins like that.
      if (message.topic->encoding == Encoding::kCdr && absl::StartsWith(message.data, kZstdMagic)) {
        // With enough more for the decoder to see that a cloud is over the limit.
        message.data =
            decompressed_.emplace(message.data).Read(message.topic->max_message_bytes() + 1024);
      }
      return true;
    }
    return false;
  }

  double progress() const override {
    return (static_cast<double>(index_) + (file_ ? file_->progress() : 0)) / files_.size();
  }

 private:
  // Leaves `file_` null for a file that the recorder had no time to write.
  absl::Status OpenFile(const std::filesystem::path& path) {
    FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, Input::Open(path));
    const absl::string_view start = input->Peek(16);
    if (absl::StartsWith(start, kRos1Magic)) {
      file_ = OpenRos1Bag(path, std::move(input), request_);
    } else if (absl::StartsWith(start, kMcapMagic)) {
      file_ = OpenMcap(path, std::move(input), request_);
    } else if (absl::StartsWith(start, kSqliteMagic)) {
      FLEETLOC_ASSIGN_OR_RETURN(file_, OpenSqliteBag(path, *input, request_));
    } else if (absl::StartsWith(start, kObsoleteMagic)) {
      return FileError(path,
                       "is a ROS bag of the obsolete version 1; version 2.0 is needed, which "
                       "\"rosbag fix\" converts it to");
    } else if (input->RestIsBlank()) {
      request_.notes->Add(absl::StrCat(path.filename().string(), " is cut off before any message"));
    } else {
      return FileError(path, "is not a ROS 1 bag, an MCAP file or a sqlite3 bag");
    }
    return absl::OkStatus();
  }

  std::vector<std::filesystem::path> files_;
  BagRequest request_;
  size_t index_ = 0;
  std::unique_ptr<Bag> file_;
  std::optional<Input> decompressed_;
};

class MergedBag final : public Bag {
 public:
  explicit MergedBag(std::vector<std::unique_ptr<Bag>> bags) {
    for (std::unique_ptr<Bag>& bag : bags) sources_.push_back({std::move(bag)});
  }

  absl::StatusOr<bool> Next(BagMessage& message) override {
    for (Source& source : sources_) {
      if (source.next) continue;
      FLEETLOC_ASSIGN_OR_RETURN(const bool more, source.bag->Next(source.next.emplace()));
      if (!more) source.bag.reset();
    }
    std::erase_if(sources_, [](const Source& source) { return !source.bag; });
    if (sources_.empty()) return false;
    const auto arrival_s = [](const Source& source) { return source.next->arrival_s; };
    message = *std::exchange(std::ranges::min_element(sources_, {}, arrival_s)->next, std::nullopt);
    return true;
  }

  double progress() const override {
    double least = 1;
    for (const Source& source : sources_) least = std::min(least, source.bag->progress());
    return least;
  }

 private:
  struct Source {
    std::unique_ptr<Bag> bag;
    std::optional<BagMessage> next;
  };

  std::vector<Source> sources_;
};

}  // namespace

Topic::Topic(absl::string_view raw_name, absl::string_view raw_type, Encoding wire_encoding)
    : name(absl::StrCat("/", absl::StripPrefix(raw_name, "/").substr(0, kMaxNameBytes))),
      type(absl::StrReplaceAll(raw_type.substr(0, kMaxNameBytes), {{"/msg/", "/"}})),
      encoding(wire_encoding) {}

bool IsBag(absl::string_view start) {
  return std::ranges::any_of(
      std::array{kRos1Magic, kMcapMagic, kSqliteMagic, kObsoleteMagic},
      [&](absl::string_view magic) { return absl::StartsWith(start, magic); });
}

std::unique_ptr<Bag> OpenBag(std::vector<std::filesystem::path> files, BagRequest request) {
  return std::make_unique<SplitBag>(std::move(files), std::move(request));
}

std::unique_ptr<Bag> MergeBags(std::vector<std::unique_ptr<Bag>> bags) {
  return std::make_unique<MergedBag>(std::move(bags));
}

}  // namespace fleetloc::formats
