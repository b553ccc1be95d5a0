#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/statusor.h"
#include "client/scenarios/scenario.h"
#include "client/sdk/session.h"
#include "client/web/page.pb.h"
#include "core/baselines/landmark_ekf.h"

namespace fleetloc::dashboard {

// A simulated robot and its session, which ends with it. Thread-safe.
class PlaygroundRun {
 public:
  // Fills in the prior of `reset`. `scenario` must outlive the run.
  static absl::StatusOr<std::shared_ptr<PlaygroundRun>> Start(const client::Client& client,
                                                              const sim::Scenario& scenario,
                                                              v1::ResetRequest reset,
                                                              bool pose_known);

  PlaygroundRun(client::Client client, client::Session session, const sim::Scenario& scenario,
                uint64_t seed, const GaussianPose& prior);
  ~PlaygroundRun();

  // The prior, before any measurement.
  absl::StatusOr<web::Frame> FirstFrame();

  absl::StatusOr<web::Frame> Step(const web::StepRequest& request);

 private:
  void Kidnap();
  // Drives, measures and updates once, and notes the measurements and stages in `frame`.
  absl::Status Tick(const web::StepRequest& request, web::Frame& frame);
  // Adds the truth and the beliefs.
  absl::StatusOr<web::Frame> Complete(web::Frame frame) const;

  const client::Client client_;
  const sim::Scenario& scenario_;
  std::mutex mutex_;
  client::Session session_;
  sim::Robot robot_;
  Random kidnapper_;
  std::optional<LandmarkEkf> ekf_;
};

}  // namespace fleetloc::dashboard
