// MCAP files, after https://mcap.dev/spec. A record is an opcode, a length and its content, to
// which later versions may add fields.

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/formats/bag/bag_file.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

absl::Status TooShort() {
  return absl::InvalidArgumentError("a record is shorter than its fields");
}

class McapFile final : public RecordFile {
 public:
  using RecordFile::RecordFile;

 private:
  enum Opcode : uint8_t {
    kInvalid = 0x00,
    kFooter = 0x02,
    kSchema = 0x03,
    kChannel = 0x04,
    kMessage = 0x05,
    kChunk = 0x06,
    kDataEnd = 0x0F,
  };

  absl::StatusOr<Record> ReadRecord(BagMessage& message) override {
    FLEETLOC_ASSIGN_OR_RETURN(const uint8_t opcode, TakeNumber<uint8_t>());
    FLEETLOC_ASSIGN_OR_RETURN(const uint64_t size, TakeNumber<uint64_t>());
    if (opcode == kMessage) return ReadMessage(size, message);
    if ((opcode == kDataEnd || opcode == kFooter) && !in_chunk()) return Record::kEnd;
    FLEETLOC_RETURN_IF_ERROR(ReadOther(opcode, size));
    return Record::kOther;
  }

  absl::Status ReadOther(uint8_t opcode, uint64_t size) {
    switch (opcode) {
      case kInvalid:
        return absl::InvalidArgumentError("a record has no type");
      case kSchema:
        return ReadSchema(size);
      case kChannel:
        return ReadChannel(size);
      case kChunk:
        return ReadChunk(size);
      default:
        return Skip(size);
    }
  }

  absl::Status ReadSchema(uint64_t size) {
    FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view content, Take(size));
    WireReader reader(content);
    const auto id = reader.Read<uint16_t>();
    // Zero is for channels that have no schema.
    if (id != 0) types_[id] = std::string(reader.String().substr(0, kMaxNameBytes));
    return reader.ok() ? absl::OkStatus() : TooShort();
  }

  absl::Status ReadChannel(uint64_t size) {
    FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view content, Take(size));
    WireReader reader(content);
    const auto id = reader.Read<uint16_t>();
    std::string type = types_[reader.Read<uint16_t>()];
    const absl::string_view name = reader.String();
    const absl::string_view encoding = reader.String();
    if (!reader.ok()) return TooShort();
    // Such a type then matches none that is read.
    if (encoding != "cdr" && encoding != "ros1") absl::StrAppend(&type, " in ", encoding);
    return Declare(id, Topic(name, type, encoding == "cdr" ? Encoding::kCdr : Encoding::kPacked));
  }

  absl::StatusOr<Record> ReadMessage(uint64_t size, BagMessage& message) {
    constexpr size_t kFieldBytes = 2 + 4 + 8 + 8;
    if (size < kFieldBytes) return TooShort();
    FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view fields, Take(kFieldBytes));
    WireReader reader(fields);
    const auto channel = reader.Read<uint16_t>();
    reader.Read<uint32_t>();  // sequence
    const double log_time_s = static_cast<double>(reader.Read<uint64_t>()) / 1e9;
    return TakeMessage(channel, log_time_s, size - kFieldBytes, message);
  }

  absl::Status ReadChunk(uint64_t size) {
    // Two times and the uncompressed size.
    constexpr size_t kUnusedBytes = 8 + 8 + 8;
    FLEETLOC_RETURN_IF_ERROR(Skip(kUnusedBytes));
    FLEETLOC_ASSIGN_OR_RETURN(const uint32_t checksum, TakeNumber<uint32_t>());
    FLEETLOC_ASSIGN_OR_RETURN(const uint32_t name_size, TakeNumber<uint32_t>());
    FLEETLOC_ASSIGN_OR_RETURN(const absl::string_view compression, Take(name_size));
    if (!compression.empty() && compression != "zstd" && compression != "lz4") {
      return absl::InvalidArgumentError(
          absl::StrCat("a chunk's compression is ", Quoted(compression), ", not zstd or lz4"));
    }
    FLEETLOC_ASSIGN_OR_RETURN(const uint64_t records_size, TakeNumber<uint64_t>());
    const uint64_t field_bytes = kUnusedBytes + 4 + 4 + name_size + 8;
    if (size < field_bytes || size - field_bytes < records_size) return TooShort();
    // A writer that computes no checksum writes zero.
    return EnterChunk(records_size, size - field_bytes - records_size,
                      checksum != 0 ? std::optional(checksum) : std::nullopt);
  }

  std::map<uint16_t, std::string> types_;
};

}  // namespace

std::unique_ptr<Bag> OpenMcap(const std::filesystem::path& path, std::unique_ptr<Input> file,
                              BagRequest request) {
  file->Skip(kMcapMagic.size());
  return std::make_unique<McapFile>(path, std::move(file), std::move(request));
}

}  // namespace fleetloc::formats
