#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/formats/log/log_reader.h"
#include "gmock/gmock.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace fleetloc::formats {

using test::Must;
using test::TempFolder;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// All that reading a log gives.
struct Reading {
  std::vector<v1::UpdateRequest> updates;
  // Every request, serialized, for comparing logs.
  std::vector<std::string> requests;
  std::string notes;
  std::string error;
};

inline Reading ReadAll(const std::string& path, const NameChoices& names = {}) {
  const auto log = OpenLog(path, names);
  if (!log.ok()) return {.error = std::string(log.status().message())};
  Reading reading;
  v1::RecordedRequest request;
  absl::StatusOr<bool> more;
  while ((more = (*log)->Next(request)).value_or(false)) {
    reading.updates.push_back(request.update());
    reading.requests.push_back(request.SerializeAsString());
  }
  reading.notes = absl::StrJoin((*log)->TakeNotes(), "\n");
  reading.error = std::string(more.status().message());
  return reading;
}

inline Reading ReadContent(const std::string& content, const NameChoices& names = {}) {
  return ReadAll(TempFolder().Write("log", content), names);
}

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return std::string(result.status().message());
}

// `text` as editors and other systems save it.
inline std::vector<std::string> SavedVariants(const std::string& text) {
  return {absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
          absl::StrReplaceAll("# a comment\n" + text, {{"\n", "\r"}}),
          "\xEF\xBB\xBF" + text,
          "\xEF\xBB\xBF# a comment\r\n\r\n" + text,
          absl::StrReplaceAll(text, {{"\n", " \t\n\n# a comment\n"}}),
          text.substr(0, text.size() - 1)};
}

}  // namespace fleetloc::formats
