#include "client/dashboard/api.h"

#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/dashboard/comparison.h"
#include "client/formats/log/recording.h"
#include "client/web/encoding.h"
#include "core/base/status_macros.h"
#include "google/protobuf/util/json_util.h"

namespace fleetloc::dashboard {
namespace {

// The page tries again by itself, and says so meanwhile.
constexpr client::Patience kImpatient = {.deadline = std::chrono::seconds(10), .retry_for = {}};

template <typename Request>
absl::StatusOr<Request> Parse(const std::string& body) {
  Request request;
  const auto status = google::protobuf::util::JsonStringToMessage(body, &request);
  if (status.ok()) return request;
  return absl::InvalidArgumentError(
      absl::StrCat("the body is no ", request.GetTypeName(), ": ", status.message().as_string()));
}

template <typename Response>
absl::StatusOr<std::string> Reply(const absl::StatusOr<Response>& response) {
  if (!response.ok()) return response.status();
  return web::ToJson(*response);
}

absl::StatusOr<std::string> RecordingText(const client::Client& client,
                                          const std::string& session) {
  FLEETLOC_ASSIGN_OR_RETURN(const auto requests, client.GetRecording(session));
  std::string text;
  for (const v1::RecordedRequest& request : requests) text += formats::FormatRecordingLine(request);
  return text;
}

}  // namespace

Api::Api(const client::Client& client, const Settings& settings)
    : client_(client.WithPatience(kImpatient).WithStop(stop_.get_token())), settings_(settings) {}

absl::StatusOr<client::Client> Api::ClientOf(const std::string& token) const {
  absl::StatusOr<client::Client> client = client_.WithToken(token);
  if (!client.ok()) return absl::UnauthenticatedError(client.status().message());
  if (!settings_.demand_tokens) return client;

  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetCallerResponse caller, client->GetCaller());
  if (!caller.name().empty()) return client;
  return absl::FailedPreconditionError(
      "other machines can reach this dashboard, but the server has no tokens; start the server "
      "with --credentials, or the dashboard with --insecure-page");
}

absl::StatusOr<std::string> Api::Call(const std::string& method, const std::string& token,
                                      const std::string& body) {
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, ClientOf(token));
  if (method == "GetSite") return Reply(GetSite(client));
  if (method == "ListMaps") return Reply(client.ListMaps());
  if (method == "GetMapPicture") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::GetMapRequest>(body));
    return Reply(GetMapPicture(client, request));
  }
  if (method == "CompareMaps") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<web::CompareMapsRequest>(body));
    return Reply(CompareMaps(client, request));
  }
  if (method == "GetMapHistory") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::GetMapHistoryRequest>(body));
    return Reply(client.GetMapHistory(request.map()));
  }
  if (method == "PublishMap") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::PublishMapRequest>(body));
    return Reply(client.PublishMap(request));
  }
  if (method == "RollBackMap") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::RollBackMapRequest>(body));
    return Reply(client.RollBackMap(request));
  }
  if (method == "GetMapChanges") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::GetMapChangesRequest>(body));
    return Reply(client.GetMapChanges(request.map()));
  }
  if (method == "Kidnap") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::KidnapRequest>(body));
    return Reply(client.Kidnap(request));
  }
  if (method == "GetRecording") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<v1::GetRecordingRequest>(body));
    return RecordingText(client, request.session());
  }
  if (settings_.playground && method == "StartRun") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<web::StartRunRequest>(body));
    return Reply(playground_.StartRun(client, request));
  }
  if (settings_.playground && method == "Step") {
    FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<web::StepRequest>(body));
    return Reply(playground_.Step(request));
  }
  return absl::UnimplementedError(absl::StrCat("the dashboard has no call named ", method));
}

void Api::Watch(const std::string& token, const std::string& body, WriteText write) {
  if (const absl::Status status = Stream(token, body, write); !status.ok()) {
    WriteFailure(status, write);
  }
}

absl::Status Api::Stream(const std::string& token, const std::string& body, WriteText write) {
  FLEETLOC_ASSIGN_OR_RETURN(const client::Client client, ClientOf(token));
  FLEETLOC_ASSIGN_OR_RETURN(const auto request, Parse<web::WatchRequest>(body));
  const absl::Cleanup leave = [this] { --viewers_; };
  if (++viewers_ > settings_.max_viewers) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the dashboard is at its limit of ", settings_.max_viewers, " viewers (--max-viewers)"));
  }
  return WriteFeed(client, request.session(), stop_.get_token(), write);
}

absl::StatusOr<web::Site> Api::GetSite(const client::Client& client) const {
  web::Site site;
  FLEETLOC_ASSIGN_OR_RETURN(*site.mutable_caller(), client.GetCaller());
  if (settings_.playground) Playground::ListScenarios(site);
  return site;
}

absl::StatusOr<web::MapPicture> Api::GetMapPicture(const client::Client& client,
                                                   const v1::GetMapRequest& request) {
  const std::scoped_lock lock(map_mutex_);
  FLEETLOC_ASSIGN_OR_RETURN(v1::Map content, client.GetMapVersion(request));
  return web::PictureOf(std::move(content));
}

absl::StatusOr<web::MapPicture> Api::CompareMaps(const client::Client& client,
                                                 const web::CompareMapsRequest& request) {
  const std::scoped_lock lock(map_mutex_);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map before, client.GetMapVersion(request.before()));
  FLEETLOC_ASSIGN_OR_RETURN(v1::Map after, client.GetMapVersion(request.after()));
  return PictureOfChanges(before, std::move(after));
}

}  // namespace fleetloc::dashboard
