#include "server/store/store.h"

#include <zstd.h>

#include <array>
#include <random>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace fleetloc::server {

Generation NewGeneration() {
  std::random_device entropy;
  return std::uniform_int_distribution<Generation>(kNoRow + 1)(entropy);
}

absl::Status Store::Put(Table table, const Write& write) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<bool> written,
                            Commit(table, {&write, 1}, Durability::kSurvivesPowerCut));
  if (written[0]) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("another writer changed '", write.row.key, "' at the same time; try again"));
}

const char* Store::NameOf(Table table) {
  constexpr std::array kNames = {"maps", "retired_maps", "sessions", "evidence"};
  return kNames[static_cast<int>(table)];
}

std::string Seal(absl::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  // A negative level skips entropy coding, which costs small values more time than it saves space.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, -1);
  const size_t bound = ZSTD_compressBound(bytes.size());
  const auto buffer = std::make_unique_for_overwrite<char[]>(bound);
  return {buffer.get(),
          ZSTD_compress2(context.get(), buffer.get(), bound, bytes.data(), bytes.size())};
}

size_t UnsealedSize(absl::string_view sealed) {
  // No message is larger, and the markers of a bad header are.
  constexpr uint64_t kMaxBytes = uint64_t{2} << 30;
  const uint64_t size = ZSTD_getFrameContentSize(sealed.data(), sealed.size());
  return size < kMaxBytes ? size : 0;
}

absl::StatusOr<std::string> Unseal(absl::string_view sealed) {
  std::string bytes(UnsealedSize(sealed), '\0');
  const size_t size = ZSTD_decompress(bytes.data(), bytes.size(), sealed.data(), sealed.size());
  if (size == bytes.size() && !sealed.empty()) return bytes;
  return absl::DataLossError("its checksum is wrong");
}

}  // namespace fleetloc::server
