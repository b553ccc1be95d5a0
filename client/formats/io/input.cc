#include "client/formats/io/input.h"

#include <archive.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 16;

}  // namespace

absl::StatusOr<std::unique_ptr<Input>> Input::Open(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(const int descriptor, OpenForReading(path));
  return std::unique_ptr<Input>(new Input(descriptor, SizeOf(path)));
}

Input::Input(int descriptor, uint64_t file_size)
    : descriptor_(descriptor), source_size_(file_size), source_block_(kBlockBytes, '\0') {
  Start();
}

Input::Input(Input& outer, uint64_t size) : outer_(&outer), source_size_(size) { Start(); }

Input::Input(absl::string_view bytes) : memory_(bytes), source_size_(bytes.size()) { Start(); }

Input::~Input() {
  archive_read_free(archive_);
  if (outer_ != nullptr) outer_->Skip(source_size_ - source_offset_);
  if (descriptor_ >= 0) close(descriptor_);
}

void Input::Start() {
  archive_ = archive_read_new();
  // Named one by one, because some of libarchive's other filters start outside programs.
  archive_read_support_filter_gzip(archive_);
  archive_read_support_filter_bzip2(archive_);
  archive_read_support_filter_xz(archive_);
  archive_read_support_filter_zstd(archive_);
  archive_read_support_filter_lz4(archive_);
  archive_read_support_format_raw(archive_);
  archive_read_support_format_empty(archive_);
  const auto supply = [](archive*, void* self, const void** bytes) -> la_ssize_t {
    const absl::string_view block = static_cast<Input*>(self)->ReadSource();
    *bytes = block.data();
    return static_cast<la_ssize_t>(block.size());
  };
  archive_entry* entry = nullptr;
  int result = archive_read_open(archive_, this, nullptr, supply, nullptr);
  if (result == ARCHIVE_OK) result = archive_read_next_header(archive_, &entry);
  ended_ = result != ARCHIVE_OK;
  if (result < ARCHIVE_OK) failure_ = "the compressed data is damaged";
}

absl::string_view Input::ReadSource() {
  absl::string_view block;
  if (outer_ != nullptr) {
    block = outer_->Read(std::min<uint64_t>(kBlockBytes, source_size_ - source_offset_));
  } else if (descriptor_ < 0) {
    block = std::exchange(memory_, {});
  } else if (const ssize_t count = read(descriptor_, source_block_.data(), kBlockBytes);
             count >= 0) {
    block = absl::string_view(source_block_.data(), count);
  } else {
    failure_ = std::strerror(errno);
  }
  source_offset_ += block.size();
  return block;
}

bool Input::Fill() {
  if (ended_) return false;
  const void* block = nullptr;
  size_t size = 0;
  la_int64_t unused_offset = 0;
  const int result = archive_read_data_block(archive_, &block, &size, &unused_offset);
  if (result != ARCHIVE_OK) {
    ended_ = true;
    if (result != ARCHIVE_EOF) failure_ = "the compressed data is damaged";
    return false;
  }
  buffer_.erase(0, begin_);
  begin_ = 0;
  buffer_.append(static_cast<const char*>(block), size);
  return true;
}

absl::string_view Input::Peek(size_t size) {
  while (buffer_.size() - begin_ < size && Fill()) {
  }
  return absl::string_view(buffer_).substr(begin_, size);
}

absl::string_view Input::PeekBuffered() {
  Peek(1);
  return absl::string_view(buffer_).substr(begin_);
}

absl::string_view Input::Read(size_t size) {
  const absl::string_view bytes = Peek(size);
  begin_ += bytes.size();
  offset_ += bytes.size();
  if (checksum_) {
    checksum_ = crc32_z(*checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return bytes;
}

bool Input::Skip(uint64_t size) {
  while (size > 0 && !AtEnd()) size -= Read(std::min<uint64_t>(size, PeekBuffered().size())).size();
  return size == 0;
}

bool Input::RestIsBlank() {
  while (!AtEnd()) {
    if (Read(kBlockBytes).find_first_not_of('\0') != absl::string_view::npos) return false;
  }
  return true;
}

bool Input::FailedAtEndOfSource() {
  absl::string_view block;
  do {
    block = ReadSource();
  } while (!block.empty() && block.find_first_not_of('\0') == absl::string_view::npos);
  return block.empty() && (outer_ != nullptr || source_offset_ >= source_size_);
}

bool Input::compressed() const { return archive_filter_count(archive_) > 1; }

double Input::progress() const {
  const uint64_t done = compressed() ? source_offset_ : offset_;
  return source_size_ == 0 ? 0 : std::min(1.0, static_cast<double>(done) / source_size_);
}

}  // namespace fleetloc::formats
