#include "client/sdk/tracker.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::client {
namespace {

using Clock = std::chrono::steady_clock;

// The tracker retries by itself, so that a newer update can take a failed one's place.
constexpr Patience kOneAttempt = {.retry_for = {}};
constexpr std::chrono::milliseconds kPauseAfterFailure(20);
constexpr std::chrono::milliseconds kPauseAfterRefusedReset(500);
constexpr std::chrono::seconds kAdoptUnusedEpochAfter(2);

v1::UpdateRequest OdometryOf(const v1::UpdateRequest& update) {
  v1::UpdateRequest odometry;
  odometry.set_stamp_s(update.stamp_s());
  *odometry.mutable_odometry() = update.odometry();
  odometry.set_odometry_epoch(update.odometry_epoch());
  return odometry;
}

// A session that starts again from a pose tries the first map first. One that the reset does not
// name was chosen by an operator, and replaces the others.
void PutFirst(const std::string& map, v1::ResetRequest& reset) {
  if (map.empty() || map == reset.map()) return;
  auto& others = *reset.mutable_other_maps();
  if (const auto other = std::ranges::find(others, map); other != others.end()) {
    *other = reset.map();
  } else {
    others.Clear();
  }
  reset.set_map(map);
}

}  // namespace

class Tracker::Impl {
 public:
  Impl(const Client& client, v1::ResetRequest reset, TrackerConfig config)
      : config_(std::move(config)),
        session_(reset.session()),
        wanted_start_(Start{std::move(reset)}),
        thread_([this, client](const std::stop_token& stop) {
          Run(client.WithPatience(kOneAttempt).WithStop(stop), stop);
        }) {}

  void Submit(v1::UpdateRequest update) {
    const std::scoped_lock lock(mutex_);
    odometry_epoch_ = update.odometry_epoch();
    if (wanted_start_ && !wanted_start_->anchor) wanted_start_->anchor = OdometryOf(update);
    newest_ = Submitted{std::move(update), Clock::now()};
    changed_.notify_one();
  }

  void Reset(v1::ResetRequest reset) {
    const std::scoped_lock lock(mutex_);
    wanted_start_ = Start{std::move(reset)};
    newest_.reset();
    correction_.reset();
  }

  std::optional<Fix> Locate(const Pose& odom_from_base) const {
    const std::scoped_lock lock(mutex_);
    if (!correction_ || correction_->odometry.odometry_epoch() != odometry_epoch_) return {};
    const v1::Estimate& estimate = correction_->estimate;
    const Pose map_from_odom = FromProto(estimate.map_from_odom());
    const Clock::duration age = Clock::now() - correction_->submitted_at;
    const bool stale = estimate.state() == v1::STATE_TRACKING && age > config_.max_tracking_age;
    return Fix{.map_from_base = map_from_odom * odom_from_base,
               .map_from_odom = map_from_odom,
               .state = stale ? v1::STATE_ODOMETRY_ONLY : estimate.state(),
               .age_s = std::chrono::duration<double>(age).count(),
               .distance_m = Distance(odom_from_base, FromProto(correction_->odometry.odometry())),
               .estimate = estimate};
  }

  absl::Status status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  struct Submitted {
    v1::UpdateRequest request;
    Clock::time_point at;
  };
  // How to bring the session into being.
  struct Start {
    v1::ResetRequest reset;
    // The odometry at which the prior holds. It goes first, so that the filter moves the prior
    // along with what was driven since.
    std::optional<v1::UpdateRequest> anchor;
  };
  struct Correction {
    v1::Estimate estimate;
    v1::UpdateRequest odometry;
    Clock::time_point submitted_at;
  };

  void Run(const Client& client, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return newest_.has_value(); }) &&
           !stop.stop_requested()) {
      if (wanted_start_) {
        start_ = *std::exchange(wanted_start_, std::nullopt);
        epoch_ = 0;
      }
      Submitted update = *std::exchange(newest_, std::nullopt);
      lock.unlock();
      const bool starting = epoch_ == 0;
      const absl::Status status = starting ? Begin(client, update) : Send(client, update);
      lock.lock();

      status_ = status;
      const bool unsent = starting || epoch_ == 0 || IsTransient(status);
      if (!unsent) continue;
      if (!newest_ && !wanted_start_) newest_ = std::move(update);
      if (status.ok()) continue;
      const bool refused_reset = starting && !IsTransient(status);
      changed_.wait_for(lock, stop, refused_reset ? kPauseAfterRefusedReset : kPauseAfterFailure,
                        [] { return false; });
    }
  }

  absl::Status Begin(const Client& client, Submitted& next) {
    start_.reset.set_session(session_);
    FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetResponse response, client.Reset(start_.reset));
    epoch_ = response.epoch();
    next.request.clear_sequence();
    if (start_.anchor->stamp_s() == next.request.stamp_s()) return absl::OkStatus();
    v1::UpdateRequest anchor = *start_.anchor;
    absl::Status status = Update(client, anchor).status();
    // A refused anchor costs only the motion since, whereas trying it again would never end.
    if (!IsTransient(status)) return absl::OkStatus();
    epoch_ = 0;
    return status;
  }

  absl::StatusOr<v1::UpdateResponse> Update(const Client& client, v1::UpdateRequest& request) {
    request.set_session(session_);
    request.set_epoch(epoch_);
    // An update that is sent again keeps its number, and so is applied once.
    if (request.sequence() == 0) request.set_sequence(++sequence_);
    return client.Update(request);
  }

  absl::Status Send(const Client& client, Submitted& update) {
    const absl::StatusOr<v1::UpdateResponse> response = Update(client, update.request);
    if (response.ok()) Accept(response->estimate(), update);
    if (absl::IsNotFound(response.status())) epoch_ = 0;
    if (absl::IsFailedPrecondition(response.status())) AdoptUnusedEpoch(client);
    return response.status();
  }

  void Accept(const v1::Estimate& estimate, const Submitted& update) {
    const v1::UpdateRequest odometry = OdometryOf(update.request);
    if (estimate.state() == v1::STATE_TRACKING) {
      // The default covariance, which is wide enough for a pose that was tracked.
      start_.reset.mutable_gaussian()->clear_covariance();
      *start_.reset.mutable_gaussian()->mutable_mean() = estimate.pose();
      PutFirst(estimate.map(), start_.reset);
      start_.anchor = odometry;
    } else if (estimate.state() != v1::STATE_ODOMETRY_ONLY) {
      start_.reset.clear_prior();
    }
    {
      const std::scoped_lock lock(mutex_);
      // The reply belongs to the time before a reset.
      if (wanted_start_) return;
      correction_.reset();
      if (estimate.has_map_from_odom()) correction_ = Correction{estimate, odometry, update.at};
    }
    if (config_.on_estimate) config_.on_estimate(estimate);
  }

  void AdoptUnusedEpoch(const Client& client) {
    v1::GetBeliefRequest request;
    request.set_session(session_);
    const absl::StatusOr<v1::Belief> belief = client.GetBelief(request);
    if (!belief.ok() || belief->epoch() == epoch_ || belief->sequence() != 0) return;
    if (belief->epoch() != unused_epoch_) {
      unused_epoch_ = belief->epoch();
      unused_since_ = Clock::now();
    } else if (Clock::now() - unused_since_ >= kAdoptUnusedEpochAfter) {
      epoch_ = unused_epoch_;
      PutFirst(belief->map(), start_.reset);
      start_.reset.clear_prior();
    }
  }

  const TrackerConfig config_;
  const std::string session_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // Guarded by mutex_.
  std::optional<Start> wanted_start_;
  std::optional<Submitted> newest_;
  std::optional<Correction> correction_;
  uint32_t odometry_epoch_ = 0;
  absl::Status status_;

  // The thread's own. An epoch of 0 means that the session has to be started.
  Start start_;
  uint64_t epoch_ = 0;
  uint64_t sequence_ = 0;
  uint64_t unused_epoch_ = 0;
  Clock::time_point unused_since_;

  // Last, so that it stops before the rest is destroyed.
  std::jthread thread_;
};

Tracker::Tracker(const Client& client, v1::ResetRequest reset, TrackerConfig config)
    : impl_(std::make_unique<Impl>(client, std::move(reset), std::move(config))) {}

Tracker::~Tracker() = default;

absl::Status Tracker::Submit(v1::UpdateRequest update) {
  if (!update.has_odometry()) {
    return absl::InvalidArgumentError("a tracker needs odometry in every update");
  }
  update.clear_sequence();
  impl_->Submit(std::move(update));
  return absl::OkStatus();
}

void Tracker::Reset(v1::ResetRequest reset) { impl_->Reset(std::move(reset)); }

std::optional<Fix> Tracker::Locate(const Pose& odom_from_base) const {
  return impl_->Locate(odom_from_base);
}

absl::Status Tracker::status() const { return impl_->status(); }

}  // namespace fleetloc::client
