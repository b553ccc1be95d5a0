#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "absl/strings/string_view.h"

namespace fleetloc::formats {

enum class Encoding {
  // Little-endian without padding: ROS 1 messages, and the records of ROS 1 bags and MCAP files.
  kPacked,
  // ROS 2 messages: four bytes that give the byte order and the version of CDR, then each number
  // aligned to its size, or in XCDR2 to at most four bytes.
  kCdr,
};

// Takes fields from a serialized message. Past its end it gives zeros and stops being ok(), so that
// a decoder checks once, after the last field.
class WireReader {
 public:
  explicit WireReader(absl::string_view bytes, Encoding encoding = Encoding::kPacked)
      : rest_(bytes), encoding_(encoding) {
    bool big_endian = false;
    if (encoding == Encoding::kCdr) {
      const absl::string_view header = Bytes(4);
      constexpr int kLittleEndian = 1, kPlainCdr = 0, kPlainCdr2 = 6;
      const int version = ok_ && header[0] == 0 ? header[1] & ~kLittleEndian : -1;
      xcdr2_ = version == kPlainCdr2;
      ok_ = xcdr2_ || version == kPlainCdr;
      big_endian = ok_ && (header[1] & kLittleEndian) == 0;
    }
    swap_ = big_endian != (std::endian::native == std::endian::big);
    body_size_ = rest_.size();
  }

  bool ok() const { return ok_; }
  // Whether all has been read but the padding that may follow a message.
  bool AtEnd() const { return ok_ && rest_.size() < 4; }
  Encoding encoding() const { return encoding_; }
  absl::string_view rest() const { return rest_; }

  absl::string_view Bytes(uint64_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const absl::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  template <typename Number>
  Number Read() {
    const size_t alignment = xcdr2_ ? std::min<size_t>(sizeof(Number), 4) : sizeof(Number);
    if (encoding_ == Encoding::kCdr) Bytes((rest_.size() - body_size_) & (alignment - 1));
    const absl::string_view bytes = Bytes(sizeof(Number));
    if (!ok_) return 0;
    std::array<char, sizeof(Number)> copy{};
    std::memcpy(copy.data(), bytes.data(), copy.size());
    if (swap_) std::ranges::reverse(copy);
    return std::bit_cast<Number>(copy);
  }

  // The length of a list, or zero if the message is too short for that many elements.
  uint32_t Count(size_t least_element_bytes) {
    const auto count = Read<uint32_t>();
    ok_ = ok_ && count <= rest_.size() / least_element_bytes;
    return ok_ ? count : 0;
  }

  // The same for a list of messages, before which XCDR2 puts its length in bytes.
  uint32_t CountOfStructs(size_t least_element_bytes) {
    if (xcdr2_) Read<uint32_t>();
    return Count(least_element_bytes);
  }

  absl::string_view String() {
    const absl::string_view text = Bytes(Read<uint32_t>());
    return encoding_ == Encoding::kCdr ? text.substr(0, text.find('\0')) : text;
  }

 private:
  absl::string_view rest_;
  Encoding encoding_;
  size_t body_size_ = 0;
  bool xcdr2_ = false;
  bool swap_ = false;
  bool ok_ = true;
};

}  // namespace fleetloc::formats
