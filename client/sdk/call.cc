#include "client/sdk/call.h"

#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace fleetloc::client {
namespace {

constexpr std::chrono::milliseconds kRetryPause(50);

// Metadata must be printable ASCII. All but RFC 3986's unreserved characters are escaped.
std::string PercentEncode(absl::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    if (absl::ascii_isalnum(letter) || absl::StrContains("-._~", letter)) {
      encoded += letter;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

}  // namespace

bool IsTransient(const absl::Status& status) {
  // A proxy reports the death of the replica behind it as UNKNOWN.
  return absl::IsUnavailable(status) || absl::IsUnknown(status) || absl::IsDeadlineExceeded(status);
}

Call::Context::Context(const Call& call)
    : stop_(call.client_.stop_), cancel_(stop_, [this] { TryCancel(); }) {
  if (!call.endless_) set_deadline(std::chrono::system_clock::now() + call.patience_.deadline);
  const std::string& authorization = call.client_.authorization_;
  if (!authorization.empty()) AddMetadata("authorization", authorization);
  if (call.session_.empty()) return;
  // An overlong name is for the server to refuse, with a better message than gRPC's.
  AddMetadata("fleetloc-session", PercentEncode(call.session_.substr(0, 1024)));
}

absl::Status Call::Context::Translate(const grpc::Status& outcome) const {
  // The two libraries number their codes alike.
  const auto code = static_cast<absl::StatusCode>(outcome.error_code());
  // A server that shuts down cancels the calls that it has not yet begun.
  const bool dropped = code == absl::StatusCode::kCancelled && !stop_.stop_requested();
  return {dropped ? absl::StatusCode::kUnavailable : code, outcome.error_message()};
}

absl::Status Call::Attempt(absl::FunctionRef<grpc::Status(grpc::ClientContext&)> attempt) const {
  Context context(*this);
  return context.Translate(attempt(context));
}

absl::Status Call::Run(absl::FunctionRef<grpc::Status(grpc::ClientContext&)> attempt) {
  const std::string& address = client_.stubs_->address;
  while (true) {
    absl::Status status = Attempt(attempt);
    if (!IsTransient(status)) return status;

    // gRPC reconnects only while a thread waits on the channel. Calls that wait for readiness would
    // do that too, but end in a bare timeout that hides why the server is out of reach.
    if (!address.empty()) {
      client_.stubs_->channel->WaitForConnected(std::chrono::system_clock::now() + 4 * kRetryPause);
    }
    const auto now = std::chrono::steady_clock::now();
    if (!failing_since_) failing_since_ = now;
    if (now - *failing_since_ >= patience_.retry_for) {
      if (address.empty()) return status;
      return {status.code(), absl::StrCat("server ", address, ": ", status.message())};
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

}  // namespace fleetloc::client
