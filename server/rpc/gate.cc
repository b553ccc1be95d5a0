#include "server/rpc/gate.h"

#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/name.h"

namespace fleetloc::server {
namespace {

using Headers = std::multimap<grpc::string_ref, grpc::string_ref>;

absl::string_view HeaderValue(const Headers& headers, const char* key) {
  const auto found = headers.find(key);
  if (found == headers.end()) return {};
  return {found->second.data(), found->second.size()};
}

absl::StatusOr<Caller> Authenticate(const TokenRegistry& tokens, const Headers& headers) {
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header = HeaderValue(headers, "authorization");
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "the server needs a token, as the metadata 'authorization: Bearer TOKEN'");
  }
  std::optional<Caller> caller = tokens.Find(header.substr(kScheme.size()));
  if (!caller) return absl::UnauthenticatedError("the token is unknown or revoked");
  return *std::move(caller);
}

absl::Status Authorize(const Caller& caller, const Method& method, const std::string& subject) {
  const bool is_robot = caller.role == Role::kRobot;
  if (is_robot && method.robots == Method::Robots::kOwnSession && subject != caller.name) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the token is that of ", Named("robot", caller.name), ", which may use only that session"));
  }
  if (is_robot ? method.robots != Method::Robots::kNo
               : caller.role == Role::kOperator || !method.changes_state) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat(
      method.name, " needs the token of ", method.changes_state ? "an operator" : "a viewer",
      ", and this is that of ", Named(RoleName(caller.role), caller.name)));
}

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status) {
  // Clients refuse more than 8 kB of trailers, and would then hide the code too.
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, 2000))};
}

class HeaderCheck final : public grpc::AuthMetadataProcessor {
 public:
  HeaderCheck(const TokenRegistry& tokens, Metrics& metrics) : tokens_(tokens), metrics_(metrics) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    // Health and reflection are open to all.
    if (absl::StartsWith(HeaderValue(headers, ":path"), "/grpc.")) return grpc::Status::OK;
    const absl::Status status = Authenticate(tokens_, headers).status();
    if (!status.ok()) metrics_.CountCall("any", status.code());
    return ToGrpc(status);
  }

 private:
  const TokenRegistry& tokens_;
  Metrics& metrics_;
};

}  // namespace

grpc::Status Gate::Serve(const Method& method, const grpc::ServerContextBase& context,
                         const std::string& subject, absl::FunctionRef<absl::Status()> handle) {
  const absl::StatusOr<Caller> caller = Admit(method, context, subject);
  if (!caller.ok()) return Conclude(method, "", subject, caller.status());
  return Conclude(method, caller->name, subject, handle());
}

absl::StatusOr<Caller> Gate::Admit(const Method& method, const grpc::ServerContextBase& context,
                                   const std::string& subject) const {
  if (!tokens_) return Caller{.role = Role::kOperator};
  FLEETLOC_ASSIGN_OR_RETURN(Caller caller, Authenticate(*tokens_, context.client_metadata()));
  FLEETLOC_RETURN_IF_ERROR(Authorize(caller, method, subject));
  return caller;
}

grpc::Status Gate::Conclude(const Method& method, const std::string& caller,
                            const std::string& subject, const absl::Status& status) {
  metrics_.CountCall(method.name, status.code());
  // Who changed what is worth a line. Updates and reads come too often for one each.
  const bool audited = method.changes_state && &method != &method::kUpdate;
  Log(audited ? LogLevel::kInfo : LogLevel::kDebug, "call",
      {{"method", method.name},
       {"caller", caller},
       {"subject", ValidateName("subject", subject).ok() ? subject : ""},
       {"status", status.ToString()}});
  return ToGrpc(status);
}

absl::Status Gate::CheckStream(const Method& method, const grpc::ServerContextBase& context,
                               const std::string& subject) const {
  if (draining_) return absl::UnavailableError("the server is shutting down");
  if (context.IsCancelled()) return absl::CancelledError("the reader has gone");
  return Admit(method, context, subject).status();
}

absl::StatusOr<Lease> Gate::CountStream(const Caller& caller) {
  // Streams that a dead link has left behind count until the keepalive finds them.
  constexpr int kMaxStreamsPerRobot = 8;
  if (caller.role != Role::kRobot) return Lease(other_streams_);
  const std::lock_guard lock(streams_mutex_);
  const std::string refusal = absl::StrCat(Named("robot", caller.name), " is at its limit of ",
                                           kMaxStreamsPerRobot, " streams");
  Lease stream(robot_streams_.try_emplace(caller.name, kMaxStreamsPerRobot, refusal).first->second);
  FLEETLOC_RETURN_IF_ERROR(stream.Reserve(1));
  return stream;
}

std::shared_ptr<grpc::AuthMetadataProcessor> Gate::MakeHeaderCheck() {
  return std::make_shared<HeaderCheck>(*tokens_, metrics_);
}

}  // namespace fleetloc::server
