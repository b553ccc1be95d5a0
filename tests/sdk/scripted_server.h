#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "client/sdk/client.h"
#include "fleetloc/v1/localization.grpc.pb.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"

namespace fleetloc::client {

// Notes each call and answers as it is told, to show what a real server cannot be made to do on
// cue. Every robot is 10 m further along x than its odometry says.
class ScriptedServer : v1::LocalizationService::Service {
 public:
  struct Script {
    // One for each of the next calls; the ones after succeed.
    std::deque<grpc::StatusCode> failures;
    // Updates wait until this is cleared.
    bool stalled = false;
    uint64_t epoch = 0;
    uint64_t sequence = 0;
    // That the estimates name.
    std::string map;

    int calls = 0;
    std::string session_header;
    std::string authorization;
    std::vector<v1::ResetRequest> resets;
    std::vector<v1::UpdateRequest> updates;
  };

  ScriptedServer() {
    grpc::ServerBuilder builder;
    builder.RegisterService(this);
    server_ = builder.BuildAndStart();
  }

  Client client() { return Client(server_->InProcessChannel({})); }

  template <typename Function>
  auto With(Function function) {
    const std::scoped_lock lock(mutex_);
    return function(script_);
  }
  Script seen() {
    return With([](Script& script) { return script; });
  }
  void FailNext(const std::deque<grpc::StatusCode>& codes) {
    With([&](Script& script) { script.failures = codes; });
  }

 private:
  // The caller holds the mutex.
  grpc::Status Note(const grpc::ServerContext& context) {
    ++script_.calls;
    for (const auto& [key, value] : context.client_metadata()) {
      if (key == "fleetloc-session") script_.session_header.assign(value.data(), value.size());
      if (key == "authorization") script_.authorization.assign(value.data(), value.size());
    }
    if (script_.failures.empty()) return grpc::Status::OK;
    const grpc::StatusCode code = script_.failures.front();
    script_.failures.pop_front();
    return {code, "scripted"};
  }

  grpc::Status Reset(grpc::ServerContext* context, const v1::ResetRequest* request,
                     v1::ResetResponse* response) override {
    const std::scoped_lock lock(mutex_);
    script_.resets.push_back(*request);
    response->set_epoch(++script_.epoch);
    return Note(*context);
  }

  grpc::Status Update(grpc::ServerContext* context, const v1::UpdateRequest* request,
                      v1::UpdateResponse* response) override {
    With([&](Script& script) { script.updates.push_back(*request); });
    while (seen().stalled && !context->IsCancelled()) usleep(1000);
    const std::scoped_lock lock(mutex_);
    if (request->epoch() != script_.epoch) return {grpc::FAILED_PRECONDITION, "old epoch"};
    v1::Estimate& estimate = *response->mutable_estimate();
    estimate.set_stamp_s(request->stamp_s());
    estimate.set_state(v1::STATE_TRACKING);
    estimate.set_map(script_.map);
    estimate.mutable_pose()->set_x_m(request->odometry().x_m() + 10);
    estimate.mutable_map_from_odom()->set_x_m(10);
    return Note(*context);
  }

  grpc::Status Kidnap(grpc::ServerContext* context, const v1::KidnapRequest* /*request*/,
                      v1::KidnapResponse* /*response*/) override {
    const std::scoped_lock lock(mutex_);
    return Note(*context);
  }

  // One belief, and then the end that the script has next.
  grpc::Status GetBelief(grpc::ServerContext* context, const v1::GetBeliefRequest* /*request*/,
                         grpc::ServerWriter<v1::GetBeliefResponse>* writer) override {
    v1::GetBeliefResponse response;
    response.mutable_belief()->set_epoch(seen().epoch);
    response.mutable_belief()->set_sequence(seen().sequence);
    writer->Write(response);
    const std::scoped_lock lock(mutex_);
    return Note(*context);
  }

  std::mutex mutex_;
  Script script_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace fleetloc::client
