#include "server/rpc/gate.h"

#include <limits>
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

class ReflectionLimit final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (!absl::StartsWith(call->method(), "/grpc.reflection.")) return nullptr;
    return new Counted(Lease::Take(streams_, 1), *call->server_context());
  }

 private:
  // It lasts as long as its call.
  struct Counted final : grpc::experimental::Interceptor {
    Counted(absl::StatusOr<Lease> taken, grpc::ServerContextBase& counted)
        : place(std::move(taken)), context(counted) {}

    void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
      const bool begins = batch->QueryInterceptionHookPoint(
          grpc::experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA);
      if (begins && !place.ok()) context.TryCancel();
      batch->Proceed();
    }

    absl::StatusOr<Lease> place;
    grpc::ServerContextBase& context;
  };

  Quota streams_{64};
};

// Streams that a dead link has left behind count until the keepalive finds them.
constexpr int kMaxStreamsPerRobot = 8;
constexpr int kMaxCallsPerRobot = kMaxStreamsPerRobot + 4;
// A quarter of the server's threads.
constexpr int kMaxCallsPerViewer = 1024;

Quota QuotaOf(const Caller& caller, int robot_limit, int viewer_limit, const char* what) {
  const int limit = caller.role == Role::kRobot    ? robot_limit
                    : caller.role == Role::kViewer ? viewer_limit
                                                   : std::numeric_limits<int>::max();
  return Quota(limit, absl::StrCat(Named(RoleName(caller.role), caller.name),
                                   " is at its limit of ", limit, " ", what));
}

}  // namespace

absl::StatusOr<Caller> Gate::Identify(const Method& method,
                                      const grpc::ServerContextBase& context) const {
  if (!tokens_) return Caller{.role = Role::kOperator};
  FLEETLOC_ASSIGN_OR_RETURN(Caller caller, Authenticate(*tokens_, context.client_metadata()));
  FLEETLOC_RETURN_IF_ERROR(Authorize(caller, method, /*subject=*/caller.name));
  return caller;
}

absl::Status Gate::Admit(const Caller& caller, const Method& method,
                         const grpc::ServerContextBase& context, const std::string& subject) {
  FLEETLOC_RETURN_IF_ERROR(Authorize(caller, method, subject));
  // An operator's token may stand for many robots.
  const bool by_subject = caller.role == Role::kOperator && ValidateName("subject", subject).ok();
  connections_.NoteCall(context.peer(), by_subject ? subject : "token " + caller.name);
  return absl::OkStatus();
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

absl::Status Gate::CheckStream(const Method& method, const grpc::ServerContextBase& context) const {
  if (draining_) return ShuttingDown();
  if (context.IsCancelled()) return absl::CancelledError("the reader has gone");
  return Identify(method, context).status();
}

absl::StatusOr<Lease> Gate::CountCall(const Caller& caller) {
  return Lease::Take(AccountOf(caller).calls, 1);
}

absl::StatusOr<Gate::StreamPlace> Gate::CountStream(const Caller& caller, Quota& watchers) {
  Quota& own = AccountOf(caller).streams;
  // The last of the server's streams are for people who have hardly any.
  const bool is_usual = caller.role != Role::kRobot && (!tokens_ || own.used() < 4);
  StreamPlace place;
  FLEETLOC_ASSIGN_OR_RETURN(place.of_caller, Lease::Take(own, 1));
  FLEETLOC_ASSIGN_OR_RETURN(place.of_server,
                            Lease::Take(watchers, 1, is_usual ? Need::kUsual : Need::kExtra));
  return place;
}

Gate::Account::Account(const Caller& caller)
    : calls(QuotaOf(caller, kMaxCallsPerRobot, kMaxCallsPerViewer, "calls other than Update")),
      streams(QuotaOf(caller, kMaxStreamsPerRobot, kMaxCallsPerViewer, "streams")) {}

Gate::Account& Gate::AccountOf(const Caller& caller) {
  const MutexLock lock(mutex_);
  return accounts_.try_emplace({caller.role, caller.name}, caller).first->second;
}

std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> Gate::MakeReflectionLimit() {
  return std::make_unique<ReflectionLimit>();
}

std::shared_ptr<grpc::AuthMetadataProcessor> Gate::MakeHeaderCheck() {
  return std::make_shared<HeaderCheck>(*tokens_, metrics_);
}

}  // namespace fleetloc::server
