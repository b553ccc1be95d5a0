#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "formats/file.h"

struct archive;

namespace fleetloc::formats {

// A forward-only stream of bytes that undoes gzip, bzip2, xz, zstd and lz4 compression.
//
// Its buffer grows only as bytes arrive, so a false length in a file costs no memory. A view that
// it returns is valid until the next call.
class Input {
 public:
  static absl::StatusOr<std::unique_ptr<Input>> Open(const std::filesystem::path& path);
  // The next `size` bytes of `outer`, which must outlive it. Destroying it skips what is left.
  Input(Input& outer, uint64_t size);
  // `bytes` must outlive it.
  explicit Input(absl::string_view bytes);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // These return fewer bytes than asked for only at the end.
  absl::string_view Peek(size_t size);
  absl::string_view Read(size_t size);
  // Returns false if the stream ends first.
  bool Skip(uint64_t size);

  // All that is buffered, which is at least a byte unless the stream has ended.
  absl::string_view PeekBuffered();
  bool AtEnd() { return Peek(1).empty(); }

  // Consumes the stream and tells whether it was empty or all zeros, as a power loss leaves it.
  bool RestIsBlank();

  // Why decompression or reading stopped early; empty if it did not.
  const std::string& failure() const { return failure_; }
  // Whether that failure came with the last bytes of the source, as in a file that was cut off.
  bool FailedAtEndOfSource();

  // From here on, checksum() is the CRC-32 of the bytes consumed.
  void KeepChecksum() { checksum_ = 0; }
  std::optional<uint32_t> checksum() const { return checksum_; }

  bool compressed() const;
  // Bytes consumed, after decompression.
  uint64_t offset() const { return offset_; }
  // The share of the file that has been read.
  double progress() const;

 private:
  Input(int descriptor, uint64_t file_size);
  void Start();
  absl::string_view ReadSource();
  bool Fill();

  // The source is a file, part of another stream, or memory.
  int descriptor_ = -1;
  Input* outer_ = nullptr;
  absl::string_view memory_;
  uint64_t source_size_ = 0;
  uint64_t source_offset_ = 0;
  std::string source_block_;

  archive* archive_ = nullptr;
  bool ended_ = false;
  std::string failure_;
  std::string buffer_;
  size_t begin_ = 0;
  uint64_t offset_ = 0;
  std::optional<uint32_t> checksum_;
};

}  // namespace fleetloc::formats
