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

// Reads a summary, which is a message with an appendix behind it; see stored.proto.
template <typename Message, typename Appendix>
absl::Status UnsealSummary(const char* kind, const Row& row, Message& message, Appendix& appendix) {
  const absl::StatusOr<std::string> bytes = Unseal(row.summary);
  if (!bytes.ok() || !message.ParseFromString(*bytes) || !appendix.ParseFromString(*bytes)) {
    return Damaged(kind, row.key);
  }
  message.DiscardUnknownFields();
  appendix.DiscardUnknownFields();
  return absl::OkStatus();
}

template <typename Message, typename Appendix>
std::string SealSummary(const Message& message, const Appendix& appendix) {
  return Seal(message.SerializeAsString() + appendix.SerializeAsString());
}

}  // namespace fleetloc::server
