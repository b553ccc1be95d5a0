#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/formats/io/line_reader.h"
#include "client/formats/io/notes.h"
#include "client/formats/log/log_reader.h"

namespace fleetloc::formats {

// A log with at most one request on each line. A bad line is an error, unless it is the unfinished
// last line of a log that was cut off.
class TextLog : public LogReader {
 public:
  explicit TextLog(LineReader lines) : lines_(std::move(lines)) {}

  absl::StatusOr<bool> Next(v1::RecordedRequest& request) final;
  double progress() const final { return lines_.progress(); }
  std::vector<std::string> TakeNotes() final { return notes_.Take(); }

 protected:
  // Returns whether the line held a request. An error need not name the file or the line.
  virtual absl::StatusOr<bool> Parse(absl::string_view line, v1::RecordedRequest& request) = 0;
  // What is wrong with a log in which no line held one.
  virtual std::string WhyEmpty() const = 0;

  // Counts something that the user should know about the present line.
  void Note(absl::string_view event);
  bool line_may_be_partial() const { return lines_.unterminated(); }

 private:
  LineReader lines_;
  Notes notes_;
  bool found_request_ = false;
};

std::unique_ptr<LogReader> OpenCarmenLog(LineReader lines);
std::unique_ptr<LogReader> OpenRecording(LineReader lines);

}  // namespace fleetloc::formats
