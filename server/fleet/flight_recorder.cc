#include "server/fleet/flight_recorder.h"

#include <utility>

#include "core/base/status_macros.h"

namespace fleetloc::server {

size_t FlightRecorder::MostBytes(size_t budget_bytes, size_t state_bytes) {
  return budget_bytes == 0 ? 0 : budget_bytes + budget_bytes / 16 + 2 * state_bytes;
}

size_t FlightRecorder::bytes() const {
  return older_.bytes.size() + newer_.bytes.size() +
         (older_.entries.size() + newer_.entries.size()) * sizeof(Entry);
}

bool FlightRecorder::NeedsState() const {
  if (stretch_bytes_ == 0) return false;
  return newer_.entries.empty() || FilledBytes() >= stretch_bytes_;
}

size_t FlightRecorder::FilledBytes() const {
  return newer_.bytes.size() - newer_.entries.front().size + newer_.entries.size() * sizeof(Entry);
}

void FlightRecorder::Begin(const v1::ResetRequest& state) {
  std::swap(older_, newer_);
  newer_.entries.clear();
  newer_.bytes.clear();
  newer_.digests.clear();
  newer_.continues = true;
  // The request that fills a stretch overshoots it a little.
  newer_.bytes.reserve(state.ByteSizeLong() + stretch_bytes_ + stretch_bytes_ / 16);
  AppendState(state);
}

void FlightRecorder::Add(const v1::ResetRequest& state) {
  if (stretch_bytes_ == 0) return;
  if (FilledBytes() + state.ByteSizeLong() + sizeof(Entry) < stretch_bytes_) {
    return AppendState(state);
  }
  Begin(state);
  newer_.continues = false;
}

void FlightRecorder::Add(const v1::UpdateRequest& request) {
  Append(v1::RecordedRequest::kUpdate, request);
}

void FlightRecorder::Add(const v1::KidnapRequest& request) {
  Append(v1::RecordedRequest::kKidnap, request);
}

void FlightRecorder::Add(const v1::SetOptionsRequest& request) {
  Append(v1::RecordedRequest::kSetOptions, request);
}

std::set<std::string> FlightRecorder::digests() const {
  std::set<std::string> all = older_.digests;
  all.insert_range(newer_.digests);
  return all;
}

absl::Status FlightRecorder::ForEachRequest(Visitor visit) const {
  for (const Stretch* stretch : {&older_, &newer_}) {
    const char* bytes = stretch->bytes.data();
    bool is_repeat = stretch == &newer_ && newer_.continues && !older_.entries.empty();
    for (const auto [kind, size] : stretch->entries) {
      if (!std::exchange(is_repeat, false)) {
        v1::RecordedRequest request;
        const auto* field = v1::RecordedRequest::descriptor()->FindFieldByNumber(kind);
        v1::RecordedRequest::GetReflection()
            ->MutableMessage(&request, field)
            ->ParseFromArray(bytes, size);
        FLEETLOC_RETURN_IF_ERROR(visit(request));
      }
      bytes += size;
    }
  }
  return absl::OkStatus();
}

void FlightRecorder::AppendState(const v1::ResetRequest& state) {
  newer_.digests.insert(state.map());
  newer_.digests.insert_range(state.other_maps());
  Append(v1::RecordedRequest::kReset, state);
}

void FlightRecorder::Append(v1::RecordedRequest::RequestCase kind,
                            const google::protobuf::MessageLite& request) {
  if (stretch_bytes_ == 0) return;
  request.AppendToString(&newer_.bytes);
  newer_.entries.push_back({kind, request.GetCachedSize()});
}

}  // namespace fleetloc::server
