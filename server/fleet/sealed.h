#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/base/name.h"
#include "server/store/store.h"

namespace fleetloc::server {

// `kind` is "map" or "session".
inline absl::Status Damaged(const char* kind, const std::string& key) {
  return absl::DataLossError(
      absl::StrCat("the stored ", Named(kind, key), " is damaged; replace or delete it"));
}

// Reads a message from `value`, which is the summary or body of `row`.
template <typename Message>
absl::StatusOr<Message> Unsealed(const char* kind, const Row& row, const std::string& value) {
  const absl::StatusOr<std::string> bytes = Unseal(value);
  Message message;
  if (bytes.ok() && message.ParseFromString(*bytes)) return message;
  return Damaged(kind, row.key);
}

}  // namespace fleetloc::server
