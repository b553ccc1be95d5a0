#include "client/sdk/client.h"

#include <algorithm>
#include <iterator>
#include <latch>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/sdk/call.h"
#include "core/base/status_macros.h"

namespace fleetloc::client {
namespace {

using Localization = v1::LocalizationService::Stub;
using Fleet = v1::FleetService::Stub;

// Even with the longest names, a page stays below the 4 MB that a channel accepts by default.
constexpr uint32_t kSessionsPerPage = 2000;

template <typename Listing>
void AppendSessions(Listing& page, Listing& whole) {
  for (v1::SessionSummary& session : *page.mutable_sessions()) {
    whole.mutable_sessions()->Add(std::move(session));
  }
}

template <typename Request>
Request ForSession(const std::string& session) {
  Request request;
  request.set_session(session);
  return request;
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const Connection& connection) {
  FLEETLOC_ASSIGN_OR_RETURN(auto channel, OpenChannel(connection));
  const Client client(std::move(channel));
  client.stubs_->address = connection.address;
  return client.WithToken(connection.token);
}

Client::Client(std::shared_ptr<grpc::Channel> channel)
    : stubs_(std::make_shared<Stubs>(std::move(channel))) {}

absl::StatusOr<Client> Client::WithToken(const std::string& token) const {
  const std::string bare(absl::StripAsciiWhitespace(token));
  // gRPC aborts the process on other metadata.
  if (!std::ranges::all_of(bare, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token must be one word of printable ASCII characters");
  }
  Client copy = *this;
  copy.authorization_ = bare.empty() ? "" : "Bearer " + bare;
  return copy;
}

Client Client::WithPatience(const Patience& patience) const {
  Client copy = *this;
  copy.patience_ = patience;
  return copy;
}

Client Client::WithStop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::StatusOr<v1::ResetResponse> Client::Reset(const v1::ResetRequest& request) const {
  return Call(*this, request.session()).Unary(stubs_->localization, &Localization::Reset, request);
}

absl::StatusOr<v1::UpdateResponse> Client::Update(const v1::UpdateRequest& request) const {
  return Call(*this, request.session()).Unary(stubs_->localization, &Localization::Update, request);
}

void Client::StartUpdate(const v1::UpdateRequest& request, UpdateDone done) const {
  struct Pending {
    std::optional<Call::Context> context;
    v1::UpdateResponse response;
  };
  const auto pending = std::make_shared<Pending>();
  stubs_->localization.async()->Update(
      &pending->context.emplace(Call(*this, request.session())), &request, &pending->response,
      [pending, done = std::move(done)](const grpc::Status& outcome) {
        const absl::Status status = pending->context->Translate(outcome);
        // The context holds the channel. If that ended on one of its own threads, gRPC would abort.
        pending->context.reset();
        status.ok() ? done(std::move(pending->response)) : done(status);
      });
}

void Client::UpdateInTurn(const v1::UpdateRequest& first, const NextUpdate& next) const {
  const v1::UpdateRequest* request = &first;
  while (request != nullptr) {
    // Each reply sends the next update, until one fails or there is no next.
    std::latch chain_ended(1);
    const UpdateDone go_on = [&](absl::StatusOr<v1::UpdateResponse> outcome) {
      if (!outcome.ok()) return chain_ended.count_down();
      request = next(outcome);
      request != nullptr ? StartUpdate(*request, go_on) : chain_ended.count_down();
    };
    StartUpdate(*request, go_on);
    chain_ended.wait();
    if (request == nullptr) return;
    // An update is safe to repeat, so the usual retries and errors can take over the failed one.
    absl::StatusOr<v1::UpdateResponse> outcome = Update(*request);
    request = next(outcome);
  }
}

absl::StatusOr<v1::KidnapResponse> Client::Kidnap(const v1::KidnapRequest& request) const {
  Call call(*this, request.session());
  if (request.has_drill()) call.Once();
  return call.Unary(stubs_->localization, &Localization::Kidnap, request);
}

absl::StatusOr<v1::SetOptionsResponse> Client::SetOptions(
    const v1::SetOptionsRequest& request) const {
  return Call(*this, request.session()).Unary(stubs_->fleet, &Fleet::SetOptions, request);
}

absl::StatusOr<v1::GetCallerResponse> Client::GetCaller() const {
  return Call(*this).Unary(stubs_->fleet, &Fleet::GetCaller, v1::GetCallerRequest());
}

absl::StatusOr<v1::ListSessionsResponse> Client::ListSessions() const {
  v1::ListSessionsRequest request;
  request.set_page_size(kSessionsPerPage);
  v1::ListSessionsResponse whole;
  do {
    FLEETLOC_ASSIGN_OR_RETURN(v1::ListSessionsResponse page,
                              Call(*this).Unary(stubs_->fleet, &Fleet::ListSessions, request));
    AppendSessions(page, whole);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return whole;
}

absl::StatusOr<v1::GetSessionResponse> Client::GetSession(const std::string& session) const {
  return Call(*this, session)
      .Unary(stubs_->fleet, &Fleet::GetSession, ForSession<v1::GetSessionRequest>(session));
}

absl::Status Client::DeleteSession(const std::string& session) const {
  return Call(*this, session)
      .Unary(stubs_->fleet, &Fleet::DeleteSession, ForSession<v1::DeleteSessionRequest>(session))
      .status();
}

absl::StatusOr<std::vector<v1::RecordedRequest>> Client::GetRecording(
    const std::string& session) const {
  std::vector<v1::RecordedRequest> requests;
  const auto append = [&](v1::GetRecordingResponse& piece, bool first) {
    if (first) requests.clear();
    std::ranges::move(*piece.mutable_requests(), std::back_inserter(requests));
    return true;
  };
  FLEETLOC_RETURN_IF_ERROR(Call(*this, session)
                               .Transfer()
                               .Stream(stubs_->fleet, &Fleet::GetRecording,
                                       ForSession<v1::GetRecordingRequest>(session), append));
  return requests;
}

absl::StatusOr<v1::Belief> Client::GetBelief(const v1::GetBeliefRequest& request) const {
  absl::StatusOr<v1::Belief> belief = absl::UnavailableError("the server sent no belief");
  const auto keep = [&](v1::GetBeliefResponse& response, bool /*first*/) {
    belief = std::move(*response.mutable_belief());
    return false;
  };
  FLEETLOC_RETURN_IF_ERROR(
      Call(*this, request.session())
          .Stream(stubs_->localization, &Localization::GetBelief, request, keep));
  return belief;
}

absl::Status Client::WatchBelief(const v1::GetBeliefRequest& request,
                                 const std::function<bool(const v1::Belief&)>& on_message) const {
  return Call(*this, request.session())
      .Endless()
      .Stream(stubs_->localization, &Localization::GetBelief, request,
              [&](const v1::GetBeliefResponse& response, bool /*first*/) {
                return on_message(response.belief());
              });
}

absl::Status Client::WatchFleet(
    const v1::WatchFleetRequest& request,
    const std::function<bool(const v1::WatchFleetResponse&)>& on_message) const {
  v1::WatchFleetRequest paged = request;
  paged.set_page_size(kSessionsPerPage);
  v1::WatchFleetResponse whole;
  const auto gather = [&](v1::WatchFleetResponse& page, bool first) {
    if (first) whole.Clear();
    AppendSessions(page, whole);
    return page.continued() || on_message(std::exchange(whole, {}));
  };
  return Call(*this).Endless().Stream(stubs_->fleet, &Fleet::WatchFleet, paged, gather);
}

}  // namespace fleetloc::client
