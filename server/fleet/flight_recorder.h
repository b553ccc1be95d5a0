#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "fleetloc/v1/fleet.pb.h"

namespace fleetloc::server {

// A session's recent requests, after a reset that holds the filter's state before them. Where a map
// got a new version, another such reset names its digest.
//
// It keeps two stretches, each with its own reset, and drops the older when the newer is full. So
// it always holds between half of its budget and all of it. Requests are kept serialized, in
// buffers that are used again.
class FlightRecorder {
 public:
  // The budget does not count the two resets. Zero records nothing.
  explicit FlightRecorder(size_t budget_bytes) : stretch_bytes_(budget_bytes / 2) {}

  // The most that one holds, with states of this size.
  static size_t MostBytes(size_t budget_bytes, size_t state_bytes);
  size_t bytes() const;

  // For when the requests so far do not lead to the filter's state.
  void Clear() { older_ = newer_ = {}; }

  // Whether Begin must be called before anything more is added.
  bool NeedsState() const;
  void Begin(const v1::ResetRequest& state);

  // For a state that the requests so far do not lead to, though they are worth keeping.
  void Add(const v1::ResetRequest& state);
  void Add(const v1::UpdateRequest& request);
  void Add(const v1::KidnapRequest& request);
  void Add(const v1::SetOptionsRequest& request);

  // Of the maps that its resets name.
  std::set<std::string> digests() const;

  // Parses one at a time, oldest first, until `visit` fails.
  using Visitor = absl::FunctionRef<absl::Status(v1::RecordedRequest&)>;
  absl::Status ForEachRequest(Visitor visit) const;

 private:
  struct Entry {
    v1::RecordedRequest::RequestCase kind;
    int size;
  };
  struct Stretch {
    std::vector<Entry> entries;
    std::string bytes;
    std::set<std::string> digests;
    // Whether its first reset only repeats where the stretch before has led.
    bool continues = true;
  };

  size_t FilledBytes() const;
  void AppendState(const v1::ResetRequest& state);
  void Append(v1::RecordedRequest::RequestCase kind, const google::protobuf::MessageLite& request);

  size_t stretch_bytes_;
  Stretch older_;
  Stretch newer_;
};

}  // namespace fleetloc::server
