#pragma once

#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"

namespace fleetloc::server {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

struct LogField {
  const char* key;
  absl::string_view value;
};

// Until this is called, nothing is logged. Lines go to standard error from a thread of their own,
// and the oldest are dropped if it falls behind, so that a stalled reader cannot stall a robot.
void StartLogging(LogLevel least, LogFormat format);
// Writes what is pending. No other thread may be logging.
void StopLogging();

void Log(LogLevel level, const char* message, std::initializer_list<LogField> fields = {});

// One line without its end. Values are quoted, so users' text cannot forge a field or a line.
std::string FormatLogLine(LogFormat format, LogLevel level, const char* message,
                          std::initializer_list<LogField> fields);

}  // namespace fleetloc::server
