#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

#include "core/geometry/pose.h"

namespace google::protobuf {
class Message;
}

// Results go to standard output; notes and progress go to standard error.
namespace fleetloc::cli {

void PrintNote(const std::string& note);
void PrintNotes(const std::vector<std::string>& notes);

// In aligned columns.
using Table = std::vector<std::vector<std::string>>;
void PrintTable(const Table& rows);

// On one line, with the field names of the .proto files.
void PrintJson(const google::protobuf::Message& message);

// One number of a result, such as {"median_error_cm", "Median error", 2.13, "cm", 1}.
struct Figure {
  std::string key;
  std::string label;
  double value = 0;
  std::string unit;
  int decimals = 0;

  std::string Text() const;
};

// As a table of labels, or as one JSON object of keys.
void PrintFigures(const std::vector<Figure>& figures, bool json);

// X,Y,YAW, as a flag takes it.
std::string FormatPose(const Pose& pose);

// Drawn only on a terminal, and erased at the end.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Erase(); }

  // Whether it is time to draw again, which spares the caller the making of a caption.
  bool due() const { return visible_ && std::chrono::steady_clock::now() >= next_draw_; }
  void Draw(double fraction, const std::string& caption);
  // Call it before printing anything else.
  void Erase() const;

 private:
  bool visible_;
  std::chrono::steady_clock::time_point next_draw_;
};

// Stopped by the first SIGINT or SIGTERM after the first call. A later one ends the process.
std::stop_token Interrupted();

// Waits for Interrupted.
void WaitForInterrupt();

}  // namespace fleetloc::cli
