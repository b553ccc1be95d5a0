#include "client/formats/log/recording.h"

#include <google/protobuf/util/json_util.h>

#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/log/text_log.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// Python writes NaN and Infinity without the quotes that JSON needs.
std::string QuoteNonFiniteNumbers(absl::string_view line) {
  return absl::StrReplaceAll(line, {{R"("NaN")", R"("NaN")"},
                                    {"NaN", R"("NaN")"},
                                    {R"("Infinity")", R"("Infinity")"},
                                    {"Infinity", R"("Infinity")"},
                                    {R"("-Infinity")", R"("-Infinity")"},
                                    {"-Infinity", R"("-Infinity")"}});
}

class RecordingReader final : public TextLog {
 public:
  using TextLog::TextLog;

 private:
  absl::StatusOr<bool> Parse(absl::string_view line, v1::RecordedRequest& request) override {
    using google::protobuf::util::JsonStringToMessage;
    if (line.front() != '{')
      return absl::InvalidArgumentError("expected one JSON object on each line");
    auto parsed = JsonStringToMessage({line.data(), line.size()}, &request);
    if (!parsed.ok()) parsed = JsonStringToMessage(QuoteNonFiniteNumbers(line), &request);
    if (!parsed.ok()) {
      // Protobuf goes on with a drawing of the place, over several lines.
      const std::string problem(parsed.message());
      return absl::InvalidArgumentError(
          absl::StrCat("not a request in JSON: ", problem.substr(0, problem.find('\n'))));
    }
    if (request.request_case() == v1::RecordedRequest::REQUEST_NOT_SET) {
      return absl::InvalidArgumentError("expected one of reset, update, kidnap and set_options");
    }
    return true;
  }

  std::string WhyEmpty() const override { return "holds no requests"; }
};

}  // namespace

std::unique_ptr<LogReader> OpenRecording(LineReader lines) {
  return std::make_unique<RecordingReader>(std::move(lines));
}

std::string FormatRecordingLine(const v1::RecordedRequest& request) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string line;
  // It fails only for well-known types such as Any, which the API does not use.
  static_cast<void>(google::protobuf::util::MessageToJsonString(request, &line, options));
  return line + "\n";
}

absl::StatusOr<RecordingWriter> RecordingWriter::Create(const std::filesystem::path& path) {
  RecordingWriter writer(path);
  FLEETLOC_RETURN_IF_ERROR(writer.Check());
  return writer;
}

absl::Status RecordingWriter::Write(const v1::RecordedRequest& request) {
  file_ << FormatRecordingLine(request);
  return Check();
}

absl::Status RecordingWriter::Close() {
  file_.close();
  return Check();
}

absl::Status RecordingWriter::Check() const {
  if (file_) return absl::OkStatus();
  return absl::ErrnoToStatus(errno == 0 ? EIO : errno, "cannot write " + path_.string());
}

}  // namespace fleetloc::formats
