#include "client/cli/console.h"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>
#include <latch>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/util/json_util.h"

namespace fleetloc::cli {
namespace {

// Counts code points, not bytes.
size_t TextWidth(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void PrintNote(const std::string& note) { std::cerr << "note: " + note + "\n"; }

void PrintNotes(const std::vector<std::string>& notes) { std::ranges::for_each(notes, PrintNote); }

void PrintTable(const Table& rows) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], TextWidth(row[i]));
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(widths[i] + 2 - TextWidth(row[i]), ' ');
    }
    std::cout << absl::StripTrailingAsciiWhitespace(line) << '\n';
  }
}

void PrintJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::util::MessageToJsonString(message, &json, options);
  std::cout << json << '\n';
}

std::string Figure::Text() const {
  return absl::StrFormat("%.*f%s%s", decimals, value, unit.empty() ? "" : " ", unit);
}

void PrintFigures(const std::vector<Figure>& figures, bool json) {
  if (json) {
    const auto member = [](std::string* out, const Figure& figure) {
      absl::StrAppend(
          out, "\"", figure.key,
          "\": ", std::isfinite(figure.value) ? absl::StrFormat("%.15g", figure.value) : "null");
    };
    std::cout << "{" << absl::StrJoin(figures, ", ", member) << "}\n";
    return;
  }
  Table rows;
  for (const Figure& figure : figures) rows.push_back({figure.label, figure.Text()});
  PrintTable(rows);
}

std::string FormatPose(const Pose& pose) {
  return absl::StrFormat("%.3f,%.3f,%.3f", pose.x_m, pose.y_m, pose.yaw_rad);
}

ProgressBar::ProgressBar() : visible_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Draw(double fraction, const std::string& caption) {
  constexpr int kWidth = 30;
  if (!due()) return;
  next_draw_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  fraction = fraction > 0 ? std::min(fraction, 1.0) : 0;
  std::cerr << absl::StrFormat("\r[%-*s] %3.0f %%  %s\033[K", kWidth,
                               std::string(std::lround(fraction * kWidth), '#'), 100 * fraction,
                               caption);
}

void ProgressBar::Erase() const {
  if (visible_) std::cerr << "\r\033[K";
}

std::stop_token Interrupted() {
  // A signal handler may post a semaphore, but not run a stop source's callbacks.
  static sem_t signalled;
  static const std::stop_token token = [] {
    sem_init(&signalled, 0, 0);
    for (const int signal : {SIGINT, SIGTERM}) {
      std::signal(signal, [](int) { sem_post(&signalled); });
    }
    std::stop_source source;
    std::thread([source]() mutable {
      while (sem_wait(&signalled) != 0) continue;
      source.request_stop();
      // Not at once, because `timeout` sends its signal twice.
      std::this_thread::sleep_for(std::chrono::seconds(1));
      for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    }).detach();
    return source.get_token();
  }();
  return token;
}

void WaitForInterrupt() {
  std::latch stopped(1);
  const std::stop_callback wake(Interrupted(), [&] { stopped.count_down(); });
  stopped.wait();
}

}  // namespace fleetloc::cli
