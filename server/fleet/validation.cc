#include "server/fleet/validation.h"

#include <cmath>
#include <limits>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/localizer/localizer.h"
#include "core/options/options.h"
#include "server/base/name.h"

namespace fleetloc::server {
namespace {

// Ten times what UTM coordinates reach.
constexpr double kMaxCoordinateM = 1e8;
// Some odometry never wraps its heading.
constexpr double kMaxAngleRad = 1e6;
constexpr double kMaxRangeM = 1e6;
constexpr double kMaxSpeed = 1000;
// Far above Unix time in seconds, and below it in milliseconds.
constexpr double kMaxStampS = 1e11;
constexpr int kMaxScans = 16;
constexpr int kMaxBeams = 65'536;
constexpr int kMaxSightings = 1024;
constexpr int kMaxZoneDetections = 256;
constexpr int kMaxRegions = 256;
constexpr int kMaxVertices = 200'000;
constexpr int kMaxLandmarks = 100'000;
constexpr int kMaxAreas = 1000;
constexpr int kMaxAreaVertices = 10'000;

// Checks the fields of one message and keeps the first complaint. The path to a field is put
// together only for a complaint, so a valid request costs a few comparisons.
class Fields {
 public:
  explicit Fields(absl::Status& status) : status_(status) {}

  Fields In(const char* name, int index = -1) const {
    Fields inner(status_);
    inner.outer_ = this;
    inner.name_ = name;
    inner.index_ = index;
    return inner;
  }

  void Between(const char* field, double value, double low, double high) const {
    if (value >= low && value <= high) return;
    Complain(field, absl::StrCat("is ", value, "; it must be from ", low, " to ", high));
  }

  void Within(const char* field, double value, double size) const {
    Between(field, value, -size, size);
  }

  void Count(const char* field, int count, int most) const {
    if (count <= most) return;
    Complain(field, absl::StrCat("has ", count, " entries; the limit is ", most));
  }

  void Name(const char* field, const std::string& name) const {
    if (status_.ok()) status_ = ValidateName(field, name);
  }

  void Complain(const char* field, absl::string_view complaint) const {
    if (!status_.ok()) return;
    status_ = absl::InvalidArgumentError(absl::StrCat(Path(), field, " ", complaint));
  }

  template <typename Message>
  void Each(const char* field, const google::protobuf::RepeatedPtrField<Message>& items,
            int most) const {
    Count(field, items.size(), most);
    for (int i = 0; i < items.size() && status_.ok(); ++i) Check(In(field, i), items[i]);
  }

 private:
  std::string Path() const {
    if (outer_ == nullptr) return "";
    return absl::StrCat(outer_->Path(), name_, index_ < 0 ? "" : absl::StrCat("[", index_, "]"),
                        ".");
  }

  absl::Status& status_;
  const Fields* outer_ = nullptr;
  const char* name_ = "";
  int index_ = -1;
};

void Check(const Fields& fields, const v1::Pose& pose) {
  fields.Within("x_m", pose.x_m(), kMaxCoordinateM);
  fields.Within("y_m", pose.y_m(), kMaxCoordinateM);
  fields.Within("yaw_rad", pose.yaw_rad(), kMaxAngleRad);
}

void Check(const Fields& fields, const v1::Covariance& covariance) {
  constexpr double kMaxVariance = 1e12;
  fields.Between("xx", covariance.xx(), 0, kMaxVariance);
  fields.Between("yy", covariance.yy(), 0, kMaxVariance);
  fields.Between("yaw_yaw", covariance.yaw_yaw(), 0, kMaxVariance);
  // No correlation exceeds 1, give or take rounding.
  const auto most = [](double a, double b) { return 1.001 * std::sqrt(a * b); };
  fields.Within("xy", covariance.xy(), most(covariance.xx(), covariance.yy()));
  fields.Within("x_yaw", covariance.x_yaw(), most(covariance.xx(), covariance.yaw_yaw()));
  fields.Within("y_yaw", covariance.y_yaw(), most(covariance.yy(), covariance.yaw_yaw()));
}

void Check(const Fields& fields, const v1::Twist& twist) {
  fields.Within("forward_m_s", twist.forward_m_s(), kMaxSpeed);
  fields.Within("left_m_s", twist.left_m_s(), kMaxSpeed);
  fields.Within("turn_rad_s", twist.turn_rad_s(), kMaxSpeed);
}

void Check(const Fields& fields, const v1::Region& region) {
  fields.Within("min_x_m", region.min_x_m(), kMaxCoordinateM);
  fields.Within("min_y_m", region.min_y_m(), kMaxCoordinateM);
  fields.Between("max_x_m", region.max_x_m(), region.min_x_m(), kMaxCoordinateM);
  fields.Between("max_y_m", region.max_y_m(), region.min_y_m(), kMaxCoordinateM);
  fields.Within("yaw_rad", region.yaw_rad(), kMaxAngleRad);
  fields.Between("yaw_tolerance_rad", region.yaw_tolerance_rad(), 0, kMaxAngleRad);
}

void Check(const Fields& fields, const v1::Mount& mount) {
  constexpr double kMaxOffsetM = 100;
  fields.Within("x_m", mount.x_m(), kMaxOffsetM);
  fields.Within("y_m", mount.y_m(), kMaxOffsetM);
  fields.Within("z_m", mount.z_m(), kMaxOffsetM);
  // A turn and a little, which also catches most angles given in degrees.
  fields.Within("roll_rad", mount.roll_rad(), 7);
  fields.Within("pitch_rad", mount.pitch_rad(), 7);
  fields.Within("yaw_rad", mount.yaw_rad(), 7);
}

void Check(const Fields& fields, const v1::Scan& scan) {
  Check(fields.In("mount"), scan.mount());
  fields.Within("angle_min_rad", scan.angle_min_rad(), 13);
  fields.Within("angle_increment_rad", scan.angle_increment_rad(), 7);
  if (scan.ranges_m_size() > 1 && scan.angle_increment_rad() == 0) {
    fields.Complain("angle_increment_rad", "is 0, so all beams would point the same way");
  }
  if (!scan.intensities().empty() && scan.intensities_size() != scan.ranges_m_size()) {
    fields.Complain("intensities", absl::StrCat("has ", scan.intensities_size(), " entries for ",
                                                scan.ranges_m_size(), " ranges"));
  }
  fields.Within("time_increment_s", scan.time_increment_s(), 1);
  fields.Between("range_min_m", scan.range_min_m(), 0, kMaxRangeM);
  if (scan.range_max_m() != 0) {
    fields.Between("range_max_m", scan.range_max_m(), scan.range_min_m(),
                   std::numeric_limits<double>::infinity());
  }
}

void Check(const Fields& fields, const v1::Sighting& sighting) {
  if (!sighting.has_range_m() && !sighting.has_bearing_rad()) {
    fields.Complain("range_m", "and bearing_rad are both absent; a sighting needs one of them");
  }
  fields.Between("range_m", sighting.range_m(), 0, kMaxRangeM);
  fields.Within("bearing_rad", sighting.bearing_rad(), kMaxAngleRad);
}

void Check(const Fields& fields, const v1::Point& point) {
  fields.Within("x_m", point.x_m(), kMaxCoordinateM);
  fields.Within("y_m", point.y_m(), kMaxCoordinateM);
}

void Check(const Fields& fields, const v1::Polygon& area) {
  if (area.vertices_size() < 3) {
    fields.Complain("vertices", absl::StrCat("has ", area.vertices_size(),
                                             " entries; a polygon needs at least 3"));
  }
  fields.Each("vertices", area.vertices(), kMaxAreaVertices);
}

void CheckAreas(const Fields& fields, const char* field,
                const google::protobuf::RepeatedPtrField<v1::Polygon>& areas) {
  fields.Each(field, areas, kMaxAreas);
  int vertices = 0;
  for (const v1::Polygon& area : areas) vertices += area.vertices_size();
  fields.Count(absl::StrCat(field, ", in vertices,").c_str(), vertices, kMaxAreaVertices);
}

void CheckFloors(const Fields& fields, const v1::ResetRequest& request) {
  fields.Name("map", request.map());
  fields.Count("other_maps", request.other_maps_size(), Localizer::kMaxFloors - 1);
  std::set<absl::string_view> named = {request.map()};
  for (const std::string& map : request.other_maps()) {
    fields.Name("other_maps", map);
    // A recording names its floors by digest, and two of them may have the same content.
    if (named.insert(map).second || request.has_filter_state()) continue;
    fields.Complain("other_maps", absl::StrCat("repeats ", Named("map", map)));
  }
}

}  // namespace

absl::Status Validate(const v1::Map& map) {
  absl::Status status;
  const Fields request(status);
  const Fields fields = request.In("map");
  int vertices = map.floor_plan().boundary().vertices_size();
  for (const v1::Polygon& block : map.floor_plan().blocks()) vertices += block.vertices_size();
  for (const v1::Zone& zone : map.zones()) vertices += zone.area().vertices_size();
  fields.Count("floor_plan and zones, in vertices,", vertices, kMaxVertices);
  fields.Count("landmarks", map.landmarks_size(), kMaxLandmarks);
  Check(fields.In("bounds"), map.bounds());
  CheckAreas(fields, "movable_areas", map.movable_areas());
  CheckAreas(fields, "fixed_areas", map.fixed_areas());
  return status;
}

absl::Status Validate(const v1::ResetRequest& request) {
  absl::Status status;
  const Fields fields(status);
  fields.Name("session", request.session());
  CheckFloors(fields, request);
  const Fields gaussian = fields.In("gaussian");
  Check(gaussian.In("mean"), request.gaussian().mean());
  Check(gaussian.In("covariance"), request.gaussian().covariance());
  Check(fields.In("region"), request.region());
  FLEETLOC_RETURN_IF_ERROR(status);
  return ValidateOptions(request.options());
}

absl::Status Validate(const v1::UpdateRequest& request) {
  absl::Status status;
  const Fields fields(status);
  fields.Name("session", request.session());
  if (request.sequence() == 0) fields.Complain("sequence", "is 0; it must count from 1");
  fields.Within("stamp_s", request.stamp_s(), kMaxStampS);
  Check(fields.In("odometry"), request.odometry());
  const Fields command = fields.In("command");
  Check(command.In("velocity"), request.command().velocity());
  command.Between("duration_s", request.command().duration_s(), 0, 3600);
  Check(fields.In("velocity"), request.velocity());
  fields.Each("scans", request.scans(), kMaxScans);
  int beams = 0;
  for (const v1::Scan& scan : request.scans()) beams += scan.ranges_m_size();
  fields.Count("ranges_m, over all scans,", beams, kMaxBeams);
  fields.Each("sightings", request.sightings(), kMaxSightings);
  fields.Count("zone_detections", request.zone_detections_size(), kMaxZoneDetections);
  return status;
}

absl::Status Validate(const v1::KidnapRequest& request) {
  absl::Status status;
  const Fields fields(status);
  fields.Name("session", request.session());
  Check(fields.In("carried").In("region"), request.carried().region());
  Check(fields.In("drill").In("offset"), request.drill().offset());
  return status;
}

absl::Status Validate(const v1::GetBeliefRequest& request) {
  absl::Status status;
  const Fields fields(status);
  fields.Name("session", request.session());
  if (request.max_rate_hz() != 0) fields.Between("max_rate_hz", request.max_rate_hz(), 0.001, 1e6);
  fields.Each("regions", request.regions(), kMaxRegions);
  if (request.histogram_bin_m() != 0) {
    fields.Between("histogram_bin_m", request.histogram_bin_m(), 0.01, 1e6);
  }
  return status;
}

absl::Status Validate(const v1::PublishMapRequest& request) {
  absl::Status status;
  const Fields fields(status);
  fields.Name("map", request.map());
  CheckAreas(fields, "areas", request.areas());
  return status;
}

absl::Status Validate(const v1::WatchFleetRequest& request) {
  absl::Status status;
  if (request.rate_hz() != 0) Fields(status).Between("rate_hz", request.rate_hz(), 0.001, 100);
  return status;
}

}  // namespace fleetloc::server
