#include "server/base/log.h"

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "spdlog/async.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "spdlog/spdlog.h"

namespace fleetloc::server {
namespace {

struct LogSink {
  std::shared_ptr<spdlog::logger> logger;
  LogLevel least = LogLevel::kInfo;
  LogFormat format = LogFormat::kText;
};

LogSink log_sink;

std::string JsonString(absl::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (absl::ascii_iscntrl(letter)) {
      absl::StrAppendFormat(&quoted, "\\u%04x", letter);
    } else {
      if (letter == '"' || letter == '\\') quoted += '\\';
      quoted += letter;
    }
  }
  return quoted + '"';
}

}  // namespace

void StartLogging(LogLevel least, LogFormat format) {
  log_sink = {spdlog::create_async_nb<spdlog::sinks::stderr_sink_st>("fleetloc"), least, format};
  log_sink.logger->set_pattern("%v");
}

void StopLogging() {
  log_sink.logger.reset();
  spdlog::shutdown();
}

void Log(LogLevel level, const char* message, std::initializer_list<LogField> fields) {
  if (!log_sink.logger || level < log_sink.least) return;
  log_sink.logger->info(FormatLogLine(log_sink.format, level, message, fields));
}

std::string FormatLogLine(LogFormat format, LogLevel level, const char* message,
                          std::initializer_list<LogField> fields) {
  constexpr std::array kLevelNames = {"debug", "info", "warning", "error"};
  const char* level_name = kLevelNames[static_cast<int>(level)];
  const std::string time =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
  if (format == LogFormat::kText) {
    std::string line = absl::StrCat(time, " ", level_name, " ", message);
    for (const auto& [key, value] : fields)
      absl::StrAppend(&line, " ", key, "=", JsonString(value));
    return line;
  }
  std::string line = absl::StrFormat(R"({"time":"%s","level":"%s","message":%s)", time, level_name,
                                     JsonString(message));
  for (const auto& [key, value] : fields) {
    absl::StrAppend(&line, ",\"", key, "\":", JsonString(value));
  }
  return line + '}';
}

}  // namespace fleetloc::server
