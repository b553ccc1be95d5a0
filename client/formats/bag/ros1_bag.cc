// ROS 1 bags of version 2.0. A record is a header and data, each after its length. A header is a
// list of "name=value" fields, each after its length.

#include <limits>
#include <string>

#include "absl/strings/strip.h"
#include "client/formats/bag/bag_file.h"
#include "client/formats/ros/messages.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// Empty if there is no such field. `name` ends with '='.
absl::string_view Field(absl::string_view fields, absl::string_view name) {
  for (WireReader reader(fields); reader.ok() && !reader.rest().empty();) {
    absl::string_view field = reader.String();
    if (absl::ConsumePrefix(&field, name)) return field;
  }
  return {};
}

template <typename Number>
Number NumberField(absl::string_view fields, absl::string_view name) {
  return WireReader(Field(fields, name)).Read<Number>();
}

class Ros1Bag final : public RecordFile {
 public:
  using RecordFile::RecordFile;

 private:
  enum Op : uint8_t {
    kNone = 0,
    kMessageData = 2,
    kBagHeader = 3,
    kIndexData = 4,
    kChunk = 5,
    kConnection = 7
  };

  absl::StatusOr<Record> ReadRecord(BagMessage& message) override {
    if (!in_chunk() && index_offset_ != 0 && file_offset() >= index_offset_) return Record::kEnd;
    FLEETLOC_ASSIGN_OR_RETURN(const uint32_t header_size, TakeNumber<uint32_t>());
    FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view header, Take(header_size));
    header_.assign(header.data(), header.size());
    FLEETLOC_ASSIGN_OR_RETURN(const uint32_t size, TakeNumber<uint32_t>());

    const auto op = NumberField<uint8_t>(header_, "op=");
    if (op == kMessageData) {
      WireReader time(Field(header_, "time="));
      return TakeMessage(NumberField<uint32_t>(header_, "conn="), ReadTime(time), size, message);
    }
    FLEETLOC_RETURN_IF_ERROR(ReadOther(op, size));
    return Record::kOther;
  }

  absl::Status ReadOther(uint8_t op, uint32_t size) {
    switch (op) {
      case kNone:
        return absl::InvalidArgumentError("a record has no type");
      case kBagHeader:
        if (!Field(header_, "encryptor=").empty()) {
          return absl::UnimplementedError("is encrypted; run \"rosbag decrypt\" on a copy");
        }
        index_offset_ = NumberField<uint64_t>(header_, "index_pos=");
        return Skip(size);
      case kIndexData:
        // Recorders of 2010 stated a wrong size here. An entry is a time and an offset.
        return Skip(uint64_t{12} * NumberField<uint32_t>(header_, "count="));
      case kChunk:
        // The recorder fills in a chunk's size when it closes it, and the index's place at the end.
        return EnterChunk(size == 0 && index_offset_ == 0 ? std::numeric_limits<uint64_t>::max()
                                                          : size);
      case kConnection: {
        FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view fields, Take(size));
        return Declare(NumberField<uint32_t>(header_, "conn="),
                       Topic(Field(header_, "topic="), Field(fields, "type="), Encoding::kPacked));
      }
      default:
        return Skip(size);
    }
  }

  std::string header_;
  uint64_t index_offset_ = 0;
};

}  // namespace

std::unique_ptr<Bag> OpenRos1Bag(const std::filesystem::path& path, std::unique_ptr<Input> file,
                                 BagRequest request) {
  file->Skip(kRos1Magic.size());
  return std::make_unique<Ros1Bag>(path, std::move(file), std::move(request));
}

}  // namespace fleetloc::formats
