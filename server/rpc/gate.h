#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/server_interceptor.h"
#include "server/auth/tokens.h"
#include "server/base/mutex.h"
#include "server/base/quota.h"
#include "server/rpc/connections.h"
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
  Gate(std::unique_ptr<TokenRegistry> tokens, Metrics& metrics, Connections& connections)
      : tokens_(std::move(tokens)), metrics_(metrics), connections_(connections) {}

  // Who calls, if they may call this method about anything at all.
  absl::StatusOr<Caller> Identify(const Method& method,
                                  const grpc::ServerContextBase& context) const;
  // Once the request has been read.
  absl::Status Admit(const Caller& caller, const Method& method,
                     const grpc::ServerContextBase& context, const std::string& subject);
  grpc::Status Conclude(const Method& method, const std::string& caller, const std::string& subject,
                        const absl::Status& status);

  // Whether a stream may go on: its reader is there, its token is still good and the server is not
  // draining.
  absl::Status CheckStream(const Method& method, const grpc::ServerContextBase& context) const;
  void EndStreams() { draining_ = true; }

  // Count a call that holds a thread against its caller, so that no token can take all of the
  // server's threads or streams.
  absl::StatusOr<Lease> CountCall(const Caller& caller);
  struct StreamPlace {
    Lease of_caller;
    Lease of_server;
  };
  absl::StatusOr<StreamPlace> CountStream(const Caller& caller, Quota& watchers);

  // Turns strangers away at the headers, before gRPC has parsed a message of theirs.
  std::shared_ptr<grpc::AuthMetadataProcessor> MakeHeaderCheck();
  // Limits the streams of the reflection service, which need no token and each hold a thread.
  static std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>
  MakeReflectionLimit();

  Metrics& metrics() { return metrics_; }

 private:
  struct Account {
    explicit Account(const Caller& caller);

    Quota calls;
    Quota streams;
  };

  Account& AccountOf(const Caller& caller);

  const std::unique_ptr<TokenRegistry> tokens_;
  Metrics& metrics_;
  Connections& connections_;
  std::atomic<bool> draining_ = false;
  Mutex mutex_;
  std::map<std::pair<Role, std::string>, Account> accounts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
