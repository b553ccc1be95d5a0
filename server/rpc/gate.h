#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/server_context.h"
#include "server/auth/tokens.h"
#include "server/base/quota.h"
#include "server/rpc/methods.h"
#include "server/rpc/metrics.h"

namespace fleetloc::server {

// What every call goes through: the check of its token and role before, and the count, the log
// line and the translation of its status after. Thread-safe.
//
// A `subject` is the session or map that the request names, or empty.
class Gate {
 public:
  // Without tokens, every caller is a nameless operator.
  Gate(std::unique_ptr<TokenRegistry> tokens, Metrics& metrics)
      : tokens_(std::move(tokens)), metrics_(metrics) {}

  // `subject` is read again after `handle`, which may have learnt it.
  grpc::Status Serve(const Method& method, const grpc::ServerContextBase& context,
                     const std::string& subject, absl::FunctionRef<absl::Status()> handle);

  // The two halves of Serve, for a call that ends on another thread.
  absl::StatusOr<Caller> Admit(const Method& method, const grpc::ServerContextBase& context,
                               const std::string& subject) const;
  grpc::Status Conclude(const Method& method, const std::string& caller, const std::string& subject,
                        const absl::Status& status);

  // Whether a stream may go on: its reader is there, its token is still good and the server is not
  // draining.
  absl::Status CheckStream(const Method& method, const grpc::ServerContextBase& context,
                           const std::string& subject) const;
  // Counts a stream against its caller, so that no robot can take all of the server's.
  absl::StatusOr<Lease> CountStream(const Caller& caller);
  void EndStreams() { draining_ = true; }

  // Turns strangers away at the headers, before gRPC has parsed a message of theirs.
  std::shared_ptr<grpc::AuthMetadataProcessor> MakeHeaderCheck();

  Metrics& metrics() { return metrics_; }

 private:
  const std::unique_ptr<TokenRegistry> tokens_;
  Metrics& metrics_;
  std::atomic<bool> draining_ = false;
  std::mutex streams_mutex_;
  // By the name of a robot's token.
  std::map<std::string, Quota> robot_streams_;
  Quota other_streams_{std::numeric_limits<int64_t>::max(), ""};
};

// For a handler whose work returns the response.
template <typename Value>
absl::Status Assign(Value& target, absl::StatusOr<Value> result) {
  if (!result.ok()) return std::move(result).status();
  target = *std::move(result);
  return absl::OkStatus();
}

}  // namespace fleetloc::server
