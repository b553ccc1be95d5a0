// The server's request path below gRPC. The input picks calls, each a valid request in which it
// then changes some fields, so that nearly every input gets past parsing and many past validation.

#include <fuzzer/FuzzedDataProvider.h>

#include <cmath>
#include <cstdlib>
#include <future>
#include <limits>

#include "google/protobuf/text_format.h"
#include "server/fleet/fleet.h"

namespace fleetloc::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

double AnyNumber(FuzzedDataProvider& input) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (input.ConsumeBool()) return input.ConsumeIntegral<int8_t>() / 8.0;
  return input.PickValueInArray<double>(
      {0, 1e-300, 1e-30, 1e-3, 100, 1e6, -1e8, 1e8, 1e30, 1e300, kInfinity, -kInfinity, NAN});
}

void ChangeField(Message& message, FuzzedDataProvider& input) {
  const auto& type = *message.GetDescriptor();
  const auto& reflection = *message.GetReflection();
  const FieldDescriptor* field =
      type.field(input.ConsumeIntegralInRange(0, type.field_count() - 1));
  const int size = field->is_repeated() ? reflection.FieldSize(message, field) : 0;
  // One past the end adds an entry.
  const int index = input.ConsumeIntegralInRange(0, size);
  if (input.ConsumeIntegralInRange(0, 15) == 15) return reflection.ClearField(&message, field);
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ChangeField(
          *(!field->is_repeated() ? reflection.MutableMessage(&message, field)
            : index == size       ? reflection.AddMessage(&message, field)
                                  : reflection.MutableRepeatedMessage(&message, field, index)),
          input);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return reflection.SetDouble(&message, field, AnyNumber(input));
    case FieldDescriptor::CPPTYPE_FLOAT:
      if (!field->is_repeated()) return reflection.SetFloat(&message, field, AnyNumber(input));
      if (index == size) return reflection.AddFloat(&message, field, AnyNumber(input));
      return reflection.SetRepeatedFloat(&message, field, index, AnyNumber(input));
    case FieldDescriptor::CPPTYPE_UINT32:
      return reflection.SetUInt32(&message, field, input.ConsumeIntegral<int8_t>());
    case FieldDescriptor::CPPTYPE_UINT64:
      return reflection.SetUInt64(&message, field, input.ConsumeIntegral<int8_t>());
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection.SetBool(&message, field, input.ConsumeBool());
    case FieldDescriptor::CPPTYPE_ENUM:
      return reflection.SetEnumValue(&message, field, input.ConsumeIntegralInRange(0, 5));
    default: {
      // A few bytes at a time, so that a saved filter state stays nearly valid.
      if (field->is_repeated() && index == size) reflection.AddString(&message, field, "n");
      std::string text = field->is_repeated() ? reflection.GetRepeatedString(message, field, index)
                                              : reflection.GetString(message, field);
      const std::string bytes = input.ConsumeRandomLengthString(8);
      text.replace(input.ConsumeIntegralInRange<size_t>(0, text.size()), bytes.size(), bytes);
      if (field->is_repeated()) return reflection.SetRepeatedString(&message, field, index, text);
      return reflection.SetString(&message, field, text);
    }
  }
}

template <typename Request>
Request Parsed(const char* text) {
  Request request;
  if (!google::protobuf::TextFormat::ParseFromString(text, &request)) std::abort();
  return request;
}

template <typename Request>
Request Changed(Request request, FuzzedDataProvider& input) {
  for (int left = input.ConsumeIntegralInRange(0, 4); left > 0; --left) ChangeField(request, input);
  // gRPC refuses what does not parse, such as a name that is not UTF-8.
  Request received;
  return received.ParseFromString(request.SerializeAsString()) ? received : Request();
}

// A room of 4 m with every layer.
v1::LoadMapRequest Room() {
  auto request = Parsed<v1::LoadMapRequest>(R"(name: "m" map {
      grid { width: 20 height: 20 resolution_m: 0.2 origin { x_m: -2 y_m: -2 } }
      landmarks { id: 1 x_m: 1 } landmarks { y_m: 1 }
      zones { kind: "door" area { vertices {} vertices { x_m: 1 } vertices { y_m: 1 } } } })");
  std::string cells(20, 100);
  for (int row = 0; row < 18; ++row) cells += 'd' + std::string(18, '\0') + 'd';
  request.mutable_map()->mutable_grid()->set_cells(cells + std::string(20, 100));
  return request;
}

class Script {
 public:
  explicit Script(FuzzedDataProvider& input) : input_(input) {
    // The map and its first session are valid, half of the time.
    const bool valid = !input.ConsumeBool();
    Load(valid ? Room() : Changed(Room(), input));
    v1::LoadMapRequest other_floor = Room();
    other_floor.set_name("n");
    Load(other_floor);
    Reset(reset_);
  }

  void Step() {
    switch (input_.ConsumeIntegralInRange(0, 11)) {
      case 0:
        return Reset(Changed(reset_, input_));
      case 1:
        return fleet_.Kidnap(Changed(Parsed<v1::KidnapRequest>("session: 's'"), input_))
            .IgnoreError();
      case 2:
        return fleet_.SetOptions(Changed(Parsed<v1::SetOptionsRequest>("session: 's'"), input_))
            .IgnoreError();
      case 3:
        if (auto watch = fleet_.Watch(Changed(watch_, input_)); watch.ok())
          watch->Next({}).IgnoreError();
        return;
      case 4:
        return fleet_
            .ReadRecording("s",
                           [this](const v1::RecordedRequest& first) {
                             Reset(Changed(first.reset(), input_));
                             return absl::CancelledError();
                           })
            .IgnoreError();
      case 5:
        // With no idle time allowed, the next call restores the session.
        return fleet_.upkeep().Maintain();
      case 6:
      case 7:
        return EditMap();
      default:
        return Update();
    }
  }

 private:
  void Load(v1::LoadMapRequest request) {
    MapUpload upload(fleet_.resources());
    if (upload.Add(request).ok()) fleet_.editor().Load(upload).IgnoreError();
  }

  void EditMap() {
    MapEditor& editor = fleet_.editor();
    switch (input_.ConsumeIntegralInRange(0, 4)) {
      case 0: {
        v1::LoadMapRequest request = Room();
        request.set_new_version(true);
        request.mutable_map()->mutable_grid()->mutable_movability()->assign(400, 50);
        return Load(Changed(request, input_));
      }
      case 1:
        return editor.Publish(Changed(publish_, input_)).IgnoreError();
      case 2:
        return editor.RollBack(Changed(Parsed<v1::RollBackMapRequest>("map: 'm'"), input_))
            .IgnoreError();
      case 3: {
        Lease memory(fleet_.resources().memory_bytes);
        return editor.Download(Changed(Parsed<v1::GetMapRequest>("map: 'm'"), input_), memory)
            .IgnoreError();
      }
      default:
        editor.History("m").IgnoreError();
        return editor.Changes("m").IgnoreError();
    }
  }

  void Reset(const v1::ResetRequest& request) {
    if (const auto reply = fleet_.Reset(request); reply.ok()) update_.set_epoch(reply->epoch());
  }

  void Update() {
    update_.set_sequence(update_.sequence() + 1);
    update_.set_stamp_s(update_.sequence());
    update_.mutable_odometry()->set_yaw_rad(update_.sequence() * 1.57);
    const v1::UpdateRequest request = Changed(update_, input_);
    v1::UpdateResponse response;
    const auto ended = std::make_shared<std::promise<absl::Status>>();
    fleet_.Update(
        {request, response, Deadline::max(),
         [ended](const absl::Status& status, const Postage&) { ended->set_value(status); }});
    // What the server stored, it must be able to restore, and no input may poison a pose.
    const bool lost_data = absl::IsDataLoss(ended->get_future().get());
    const v1::Pose& pose = response.estimate().pose();
    if (lost_data || !std::isfinite(pose.x_m() + pose.y_m() + pose.yaw_rad())) std::abort();
  }

  FuzzedDataProvider& input_;
  Fleet fleet_{/*threads=*/1,
               {.max_map_cells = 10'000,
                .max_particles = 5000,
                .recorder_kb = 1,
                .checkpoint_interval_s = 3600,
                .idle_timeout_s = 0,
                .kept_map_versions = 2},
               *OpenSqliteStore(":memory:")};
  const v1::ResetRequest reset_ = Parsed<v1::ResetRequest>(
      "session: 's' map: 'm' gaussian {} options { particles { min_count: 20 max_count: 100 } }");
  const v1::GetBeliefRequest watch_ = Parsed<v1::GetBeliefRequest>(
      "session: 's' max_particles: 5 include_scan: true histogram_bin_m: 1 regions {}");
  const v1::PublishMapRequest publish_ = Parsed<v1::PublishMapRequest>(
      "map: 'm' areas { vertices { x_m: -3 } vertices { x_m: 3 } vertices { y_m: 3 } }");
  v1::UpdateRequest update_ = Parsed<v1::UpdateRequest>(R"(session: "s"
      scans { angle_increment_rad: 0.3927 range_max_m: 10 ranges_m: [
          1.9, 2.06, 2.69, 2.06, 1.9, 2.06, 2.69, 2.06, 1.9, 2.06, 2.69, 2.06, 1.9, 2.06, 2.69, 2.06]
          intensities: [9, 9, 9, 9, 90, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9] })");
};

}  // namespace
}  // namespace fleetloc::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  FuzzedDataProvider input(data, size);
  fleetloc::server::Script script(input);
  for (int step = 0; step < 24 && input.remaining_bytes() > 0; ++step) script.Step();
  return 0;
}
