// An update takes the session's turn and carries it from lane to lane:
//
//   Begin -> [store: Refresh] -> Dispatch -> Track -> [Search] -> Conclude -> [store: Store]
//
// In the usual case all of it runs on the thread that received the request.

#include "server/fleet/update_job.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "core/base/status_macros.h"
#include "core/localizer/footprint.h"
#include "server/fleet/cost.h"

namespace fleetloc::server {
namespace {

// What the transport holds for a call, and how much larger a valid request is once it is parsed.
constexpr int64_t kBytesPerUpdate = 32 << 10;
constexpr int64_t kParsedBytesPerByte = 8;
// Work that has begun goes on for this long without a caller, who may just be trying again.
constexpr std::chrono::seconds kGrace(1);

class UpdateJob : public std::enable_shared_from_this<UpdateJob> {
 public:
  UpdateJob(UpdateCall call, std::shared_ptr<CallQueue> queue, Resources& resources)
      : call_(std::move(call)),
        queue_(std::move(queue)),
        resources_(resources),
        lanes_(resources.lanes) {}

  void Start() {
    if (const absl::Status status = Enqueue(); !status.ok()) return Finish(status);
    turn_ = queue_->TryTake();
    if (turn_) return Begin();
    // Each queued update goes to the back of the lane, so a flood takes turns with other robots.
    queue_->TakeThen([self = shared_from_this()](CallQueue::Turn turn) {
      self->turn_ = std::move(turn);
      self->RunOn(self->lanes_.tracking, &UpdateJob::Begin);
    });
  }

 private:
  using Step = void (UpdateJob::*)();

  absl::Status Enqueue() {
    FLEETLOC_ASSIGN_OR_RETURN(place_, queue_->TakePlace());
    FLEETLOC_ASSIGN_OR_RETURN(
        postage_.request,
        queue_->BorrowMemory(kBytesPerUpdate + request_bytes_ * kParsedBytesPerByte));
    postage_.queue = queue_;
    queue_->newest_deadline = call_.deadline;
    return absl::OkStatus();
  }

  void Begin() {
    const bool is_current = turn_->FollowsOn(call_.request) && resources_.changes.MayTrustMemory();
    if (is_current || (turn_->in_memory() && !resources_.store->reachable())) return Dispatch();
    RunOn(lanes_.store, &UpdateJob::Refresh);
  }

  void Refresh() {
    absl::Status status = CheckCaller();
    if (status.ok() && (!turn_->FollowsOn(call_.request) || resources_.changes.AwaitPoll())) {
      status = turn_->Refresh();
    }
    status.ok() ? Dispatch() : Finish(status);
  }

  void Dispatch() {
    const v1::UpdateRequest& request = call_.request;
    if (const absl::Status order = turn_->CheckOrder(request); !order.ok()) return Finish(order);
    if (request.sequence() == turn_->last_reply().sequence()) return Finish(Repeat());
    turn_->FollowMaps();
    const absl::StatusOr<Effort> effort = Admit();
    if (!effort.ok()) return Finish(effort.status());

    if (effort->kind == Effort::Kind::kHeavy) {
      return RunSlow(lanes_.heavy, &UpdateJob::Track, *effort);
    }
    if (effort->kind == Effort::Kind::kUndecided) {
      return RunSlow(lanes_.undecided, &UpdateJob::Track, *effort);
    }
    if (!lanes_.tracking.OwnsThisThread()) {
      borrowed_thread_ = std::unique_lock(lanes_.borrowed_thread, std::try_to_lock);
      if (!borrowed_thread_) return RunOn(lanes_.tracking, &UpdateJob::Track);
    }
    Track();
  }

  absl::Status Repeat() {
    const v1::UpdateResponse& reply = turn_->last_reply();
    // The message and its bytes.
    if (reply.has_stages()) FLEETLOC_RETURN_IF_ERROR(PayForReply(2 * reply.ByteSizeLong()));
    call_.response = reply;
    return absl::OkStatus();
  }

  absl::StatusOr<Effort> Admit() {
    const LiveFilter& filter = turn_->filter();
    FLEETLOC_ASSIGN_OR_RETURN(
        const Effort effort,
        EffortToTrack(call_.request, filter.options(), filter.floor().map->prepared->layers(),
                      filter.localizer().estimate()));
    const int64_t stage_particles =
        call_.request.include_stages() ? Footprint::Of(filter.options()).particles : 0;
    // The localizer's copy, the message and its bytes.
    FLEETLOC_RETURN_IF_ERROR(PayForReply(3 * stage_particles * kStageBytesPerParticle));
    FLEETLOC_RETURN_IF_ERROR(turn_->ReserveForUpdate(request_bytes_, stage_particles));
    return effort;
  }

  absl::Status PayForReply(int64_t bytes) {
    FLEETLOC_ASSIGN_OR_RETURN(postage_.reply, queue_->BorrowMemory(bytes));
    return absl::OkStatus();
  }

  void Track() {
    LiveFilter& filter = turn_->filter();
    const bool is_heavy = lanes_.heavy.OwnsThisThread();
    absl::Status status = CheckCaller();
    if (status.ok() && is_slow_ && IsOvertaken()) status = absl::CancelledError();
    if (status.ok()) {
      status = filter.Track(call_.request, call_.response, is_heavy ? Interruption() : nullptr);
    }
    borrowed_thread_ = {};
    if (absl::IsCancelled(status)) {
      status = absl::UnavailableError(
          "the update was dropped for a later call on its session, or because the server is "
          "shutting down");
    }
    if (!status.ok()) return Finish(status);
    if (!filter.localizer().NeedsSearch() || call_.request.skip_search()) return Conclude();

    const Effort effort = EffortToSearch(filter.options(), filter.free_area_m2());
    RunSlow(effort.kind == Effort::Kind::kHeavy ? lanes_.heavy
            : turn_->was_tracked()              ? lanes_.recheck
                                                : lanes_.search,
            &UpdateJob::Search, effort);
  }

  void Search() {
    if (!IsOvertaken() && IsAwaited()) turn_->filter().Search(Interruption());
    Conclude();
  }

  void Conclude() {
    const bool is_first = turn_->last_reply().sequence() == 0;
    turn_->filter().Conclude(call_.request, call_.response);
    turn_->Publish(call_.response);
    if (is_first && resources_.store->reachable()) return RunOn(lanes_.store, &UpdateJob::Store);
    Finish(absl::OkStatus());
  }

  // Until its first update is stored, a crash would put the robot back at the pose of its reset,
  // with no odometry to go on from.
  void Store() {
    turn_->WriteCheckpoint();
    Finish(absl::OkStatus());
  }

  void Finish(const absl::Status& status) {
    // Before the reply, so that the robot's next update finds the way free.
    place_ = {};
    turn_.reset();
    call_.done(status, std::move(postage_));
  }

  void RunOn(ThreadPool& lane, Step step) {
    lane.Post([self = shared_from_this(), step] { ((*self).*step)(); });
  }

  // A call that cuts ahead does not wait for the lane: the step then runs at once, and gives up.
  void RunSlow(ThreadPool& lane, Step step, const Effort& effort) {
    is_slow_ = true;
    if (IsOvertaken()) return (this->*step)();
    const auto once = [self = shared_from_this(), step,
                       taken = std::make_shared<std::atomic_flag>()] {
      if (taken->test_and_set()) return;
      self->queue_->OnCut(nullptr);
      ((*self).*step)();
    };
    queue_->OnCut([once, &quick_lane = lanes_.tracking] { quick_lane.Post(once); });
    lane.Post(once, effort.time_ns);
    if (IsOvertaken()) lanes_.tracking.Post(once);
  }

  absl::Status CheckCaller() const {
    if (resources_.stopping) return ShuttingDown();
    if (call_.is_cancelled && is_slow_ && call_.is_cancelled()) return absl::CancelledError();
    return CheckDeadline(call_.deadline);
  }

  bool IsOvertaken() const { return resources_.stopping || queue_->cut_count() != cut_count_; }

  // By this update's caller, or by that of a newer one.
  bool IsAwaited() const {
    const Deadline newest = queue_->newest_deadline;
    return CheckCaller().ok() || (newest != call_.deadline && CheckDeadline(newest).ok());
  }

  LiveFilter::Interrupted Interruption() {
    last_awaited_ = std::chrono::steady_clock::now();
    return [this] {
      const auto now = std::chrono::steady_clock::now();
      if (IsAwaited()) last_awaited_ = now;
      if (IsOvertaken() || now - last_awaited_.load() > kGrace) interrupted_ = true;
      return interrupted_.load();
    };
  }

  const UpdateCall call_;
  const std::shared_ptr<CallQueue> queue_;
  Resources& resources_;
  Lanes& lanes_;
  const int64_t request_bytes_ = call_.request.ByteSizeLong();
  const uint64_t cut_count_ = queue_->cut_count();

  // These belong to the step that is running.
  CallQueue::Place place_;
  Postage postage_;
  CallQueue::Turn turn_;
  std::unique_lock<std::mutex> borrowed_thread_;
  bool is_slow_ = false;
  // These are shared with the helpers of its loops.
  std::atomic<std::chrono::steady_clock::time_point> last_awaited_;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace

void StartUpdate(UpdateCall call, std::shared_ptr<CallQueue> queue, Resources& resources) {
  std::make_shared<UpdateJob>(std::move(call), std::move(queue), resources)->Start();
}

}  // namespace fleetloc::server
