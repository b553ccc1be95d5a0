#include "client/dashboard/playground.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/dashboard/playground_run.h"
#include "client/scenarios/messages.h"
#include "client/scenarios/scenario.h"
#include "client/web/encoding.h"
#include "core/base/status_macros.h"
#include "core/options/schema.h"

namespace fleetloc::dashboard {
namespace {

// A run that has made no step for this long may be ended to make room.
constexpr std::chrono::seconds kAbandonedAfter(10);

std::string RandomHex(int words) {
  std::random_device device;
  std::string hex;
  for (int i = 0; i < words; ++i) absl::StrAppendFormat(&hex, "%04x", device() & 0xFFFF);
  return hex;
}

v1::Options WithEveryOptionSet(v1::Options options) {
  for (const OptionField& field : OptionField::All()) field.Set(field.Get(options), options);
  return options;
}

}  // namespace

void Playground::ListScenarios(web::Site& site) {
  for (const sim::Scenario& scenario : sim::Scenarios()) {
    web::Site::Scenario& entry = *site.add_scenarios();
    entry.set_name(scenario.name);
    entry.set_description(scenario.summary);
  }
}

absl::StatusOr<web::StartRunResponse> Playground::StartRun(const client::Client& client,
                                                           const web::StartRunRequest& request) {
  const sim::Scenario* scenario = sim::FindScenario(request.scenario());
  if (scenario == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("no scenario is named ", request.scenario()));
  }
  const v1::Map map = sim::ToMap(scenario->map);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::MapInfo loaded,
                            client.LoadMap("playground-" + scenario->name, map));

  const v1::Options options = request.textbook() ? scenario->textbook_options : v1::Options();
  v1::ResetRequest reset;
  reset.set_session("playground-" + RandomHex(2));
  reset.set_map(loaded.digest());
  reset.set_seed(request.seed());
  *reset.mutable_options() = options;
  reset.mutable_options()->MergeFrom(request.options());
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<PlaygroundRun> run,
                            PlaygroundRun::Start(client, *scenario, reset, request.pose_known()));

  web::StartRunResponse response;
  response.set_run(RandomHex(8));
  *response.mutable_map() = web::PictureOf(map);
  *response.mutable_options() = WithEveryOptionSet(options);
  FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_frame(), run->FirstFrame());
  FLEETLOC_RETURN_IF_ERROR(Add(response.run(), std::move(run), request.previous_run()));
  return response;
}

absl::Status Playground::Add(const std::string& id, std::shared_ptr<PlaygroundRun> run,
                             const std::string& replaced_id) {
  // Ending a run calls the server, which has to happen after the lock is released.
  decltype(runs_)::node_type ended;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  ended = runs_.extract(replaced_id);
  if (runs_.size() >= kMaxRuns) {
    const auto oldest =
        std::ranges::min_element(runs_, {}, [](const auto& pair) { return pair.second.last_used; });
    if (now - oldest->second.last_used < kAbandonedAfter) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the playground is at its limit of ", kMaxRuns, " robots"));
    }
    ended = runs_.extract(oldest);
  }
  runs_[id] = {std::move(run), now};
  return absl::OkStatus();
}

absl::StatusOr<web::Frame> Playground::Step(const web::StepRequest& request) {
  std::shared_ptr<PlaygroundRun> run;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = runs_.find(request.run());
    if (found == runs_.end()) return absl::NotFoundError("the playground has no such run");
    found->second.last_used = std::chrono::steady_clock::now();
    run = found->second.run;
  }
  return run->Step(request);
}

}  // namespace fleetloc::dashboard
