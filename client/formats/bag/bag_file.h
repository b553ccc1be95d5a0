#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "client/formats/bag/bag.h"

namespace fleetloc::formats {

// What the containers have in common: one file, whose messages name their topic by a number.
class BagFile : public Bag {
 protected:
  BagFile(std::filesystem::path path, BagRequest request)
      : path_(std::move(path)), request_(std::move(request)) {}

  absl::Status Declare(uint32_t id, Topic topic);
  // Null for a topic that is not wanted.
  absl::StatusOr<const Topic*> FindTopic(uint32_t id) const;

  static absl::Status CheckSize(uint64_t size);
  // Whether to read a message. A cloud over the limit may be a map that nobody needs, so it is
  // skipped with a note.
  absl::StatusOr<bool> Admit(const Topic& topic, uint64_t size, double arrival_s) const;
  void NoteCut() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  BagRequest request_;
  std::map<uint32_t, std::optional<Topic>> topics_;
};

// A file of records, some of which are chunks of further records: a ROS 1 bag or an MCAP file.
class RecordFile : public BagFile {
 public:
  RecordFile(std::filesystem::path path, std::unique_ptr<Input> file, BagRequest request)
      : BagFile(std::move(path), std::move(request)), file_(std::move(file)) {}

  absl::StatusOr<bool> Next(BagMessage& message) final;
  double progress() const final { return file_->progress(); }

 protected:
  enum class Record { kMessage, kOther, kEnd };

  // An error need not name the file.
  virtual absl::StatusOr<Record> ReadRecord(BagMessage& message) = 0;

  // These read from the chunk, if one is open. A view is valid until the next call.
  absl::StatusOr<absl::string_view> Take(uint64_t size);
  absl::Status Skip(uint64_t size);
  template <typename Number>
  absl::StatusOr<Number> TakeNumber() {
    const absl::StatusOr<absl::string_view> bytes = Take(sizeof(Number));
    if (!bytes.ok()) return bytes.status();
    return WireReader(*bytes).Read<Number>();
  }
  // Takes or skips the `size` bytes of a message.
  absl::StatusOr<Record> TakeMessage(uint32_t topic_id, double arrival_s, uint64_t size,
                                     BagMessage& message);

  // The next `size` bytes hold records, compressed or not. `trailing` more are skipped after them.
  // `checksum` is the CRC-32 of the uncompressed records.
  absl::Status EnterChunk(uint64_t size, uint64_t trailing = 0,
                          std::optional<uint32_t> checksum = {});
  bool in_chunk() const { return chunk_ != nullptr; }
  uint64_t file_offset() const { return file_->offset(); }

 private:
  Input& input() { return chunk_ ? *chunk_ : *file_; }
  absl::Status LeaveChunkAtItsEnd();

  std::unique_ptr<Input> file_;
  std::unique_ptr<Input> chunk_;
  uint64_t chunk_trailing_ = 0;
  std::optional<uint32_t> chunk_checksum_;
};

inline constexpr absl::string_view kRos1Magic = "#ROSBAG V2.0\n";
inline constexpr absl::string_view kMcapMagic = "\x89MCAP0\r\n";
inline constexpr absl::string_view kSqliteMagic = "SQLite format 3";

// Each takes a file that begins with its magic bytes.
std::unique_ptr<Bag> OpenRos1Bag(const std::filesystem::path& path, std::unique_ptr<Input> file,
                                 BagRequest request);
std::unique_ptr<Bag> OpenMcap(const std::filesystem::path& path, std::unique_ptr<Input> file,
                              BagRequest request);
absl::StatusOr<std::unique_ptr<Bag>> OpenSqliteBag(const std::filesystem::path& path, Input& file,
                                                   BagRequest request);

}  // namespace fleetloc::formats
