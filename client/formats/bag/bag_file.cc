#include "client/formats/bag/bag_file.h"

#include "absl/strings/str_cat.h"
#include "client/formats/io/text.h"
#include "client/formats/ros/scan_assembler.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

absl::Status EndsInRecord() { return absl::InvalidArgumentError("a record runs past the end"); }

}  // namespace

absl::Status BagFile::Declare(uint32_t id, Topic topic) {
  if (topics_.contains(id)) return absl::OkStatus();
  if (topics_.size() == kMaxTopics) {
    return absl::ResourceExhaustedError(absl::StrCat("has over ", kMaxTopics, " topics"));
  }
  topics_[id] = request_.wants(topic) ? std::optional(std::move(topic)) : std::nullopt;
  return absl::OkStatus();
}

absl::StatusOr<const Topic*> BagFile::FindTopic(uint32_t id) const {
  const auto found = topics_.find(id);
  if (found == topics_.end()) return absl::InvalidArgumentError("a message has no topic");
  return found->second ? &*found->second : nullptr;
}

absl::Status BagFile::CheckSize(uint64_t size) {
  if (size <= kMaxMessageBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a record of ", size, " bytes is over the limit of ", kMaxMessageBytes >> 20, " MiB"));
}

absl::StatusOr<bool> BagFile::Admit(const Topic& topic, uint64_t size, double arrival_s) const {
  if (size <= topic.max_message_bytes()) return true;
  if (!topic.is_cloud()) return CheckSize(size);
  request_.notes->Count(absl::StrCat("skipped a cloud on ", Quoted(topic.name),
                                     " that is over the limit of ", kMaxCloudBytes >> 20, " MiB"),
                        AtStamp(arrival_s));
  return false;
}

void BagFile::NoteCut() const {
  request_.notes->Add(
      absl::StrCat(path_.filename().string(), " is cut off; it was read up to the cut"));
}

absl::StatusOr<bool> RecordFile::Next(BagMessage& message) {
  absl::StatusOr<Record> record = Record::kOther;
  while (record.ok() && *record == Record::kOther) {
    const absl::Status left = LeaveChunkAtItsEnd();
    record = left.ok() ? ReadRecord(message) : left;
  }
  if (record.ok()) return *record == Record::kMessage;

  if (!absl::IsInvalidArgument(record.status()))
    return FileError(path(), record.status().message());
  const uint64_t offset = file_->offset();
  chunk_.reset();
  if (file_->RestIsBlank() && (file_->failure().empty() || file_->FailedAtEndOfSource())) {
    NoteCut();
    return false;
  }
  return FileError(
      path(), absl::StrCat("is damaged before byte ", offset, ": ", record.status().message()));
}

absl::Status RecordFile::LeaveChunkAtItsEnd() {
  if (!chunk_ || !chunk_->AtEnd()) return absl::OkStatus();
  if (!chunk_->failure().empty()) return absl::InvalidArgumentError(chunk_->failure());
  if (chunk_->checksum() != chunk_checksum_) {
    return absl::InvalidArgumentError("a chunk's checksum is wrong");
  }
  chunk_.reset();
  return Skip(chunk_trailing_);
}

absl::Status RecordFile::EnterChunk(uint64_t size, uint64_t trailing,
                                    std::optional<uint32_t> checksum) {
  if (chunk_) return absl::InvalidArgumentError("a chunk lies within a chunk");
  chunk_ = std::make_unique<Input>(*file_, size);
  chunk_trailing_ = trailing;
  chunk_checksum_ = checksum;
  if (checksum) chunk_->KeepChecksum();
  return absl::OkStatus();
}

absl::StatusOr<absl::string_view> RecordFile::Take(uint64_t size) {
  FLEETLOC_RETURN_IF_ERROR(CheckSize(size));
  const absl::string_view bytes = input().Read(size);
  if (bytes.size() < size) return EndsInRecord();
  return bytes;
}

absl::Status RecordFile::Skip(uint64_t size) {
  return input().Skip(size) ? absl::OkStatus() : EndsInRecord();
}

absl::StatusOr<RecordFile::Record> RecordFile::TakeMessage(uint32_t topic_id, double arrival_s,
                                                           uint64_t size, BagMessage& message) {
  FLEETLOC_ASSIGN_OR_RETURN(message.topic, FindTopic(topic_id));
  bool wanted = message.topic != nullptr;
  if (wanted) {
    FLEETLOC_ASSIGN_OR_RETURN(wanted, Admit(*message.topic, size, arrival_s));
  }
  if (!wanted) {
    FLEETLOC_RETURN_IF_ERROR(Skip(size));
    return Record::kOther;
  }
  message.arrival_s = arrival_s;
  message.data = input().Read(size);
  if (message.data.size() < size) return EndsInRecord();
  return Record::kMessage;
}

}  // namespace fleetloc::formats
