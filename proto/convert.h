#pragma once

#include "core/geometry/polygon.h"
#include "core/geometry/pose.h"
#include "core/geometry/region.h"
#include "fleetloc/v1/geometry.pb.h"

// Geometry to and from the wire, for the server and its clients alike. Nothing is validated here.
namespace fleetloc {

Point FromProto(const v1::Point& point);
Pose FromProto(const v1::Pose& pose);
Covariance FromProto(const v1::Covariance& covariance);
Twist FromProto(const v1::Twist& twist);
Polygon FromProto(const v1::Polygon& polygon);
Region FromProto(const v1::Region& region);

v1::Point ToProto(const Point& point);
v1::Pose ToProto(const Pose& pose);
v1::Covariance ToProto(const Covariance& covariance);
v1::Twist ToProto(const Twist& twist);
v1::Polygon ToProto(const Polygon& polygon);
v1::Region ToProto(const Region& region);

}  // namespace fleetloc
