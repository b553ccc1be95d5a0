#include "proto/convert.h"

#include <numbers>

namespace fleetloc {

Point FromProto(const v1::Point& point) { return {point.x_m(), point.y_m()}; }

Pose FromProto(const v1::Pose& pose) { return {pose.x_m(), pose.y_m(), pose.yaw_rad()}; }

Covariance FromProto(const v1::Covariance& covariance) {
  return {covariance.xx(), covariance.xy(),    covariance.x_yaw(),
          covariance.yy(), covariance.y_yaw(), covariance.yaw_yaw()};
}

Twist FromProto(const v1::Twist& twist) {
  return {twist.forward_m_s(), twist.left_m_s(), twist.turn_rad_s()};
}

Polygon FromProto(const v1::Polygon& polygon) {
  Polygon result;
  result.reserve(polygon.vertices_size());
  for (const v1::Point& vertex : polygon.vertices()) result.push_back(FromProto(vertex));
  return result;
}

Region FromProto(const v1::Region& region) {
  Region result{.min = {region.min_x_m(), region.min_y_m()},
                .max = {region.max_x_m(), region.max_y_m()}};
  if (region.has_yaw_rad()) {
    result.yaw_rad = region.yaw_rad();
    result.yaw_tolerance_rad = region.yaw_tolerance_rad();
  }
  return result;
}

v1::Point ToProto(const Point& point) {
  v1::Point result;
  result.set_x_m(point.x_m);
  result.set_y_m(point.y_m);
  return result;
}

v1::Pose ToProto(const Pose& pose) {
  v1::Pose result;
  result.set_x_m(pose.x_m);
  result.set_y_m(pose.y_m);
  result.set_yaw_rad(pose.yaw_rad);
  return result;
}

v1::Covariance ToProto(const Covariance& covariance) {
  v1::Covariance result;
  result.set_xx(covariance.xx);
  result.set_xy(covariance.xy);
  result.set_x_yaw(covariance.x_yaw);
  result.set_yy(covariance.yy);
  result.set_y_yaw(covariance.y_yaw);
  result.set_yaw_yaw(covariance.yaw_yaw);
  return result;
}

v1::Twist ToProto(const Twist& twist) {
  v1::Twist result;
  result.set_forward_m_s(twist.forward_m_s);
  result.set_left_m_s(twist.left_m_s);
  result.set_turn_rad_s(twist.turn_rad_s);
  return result;
}

v1::Polygon ToProto(const Polygon& polygon) {
  v1::Polygon result;
  for (const Point& vertex : polygon) *result.add_vertices() = ToProto(vertex);
  return result;
}

v1::Region ToProto(const Region& region) {
  v1::Region result;
  result.set_min_x_m(region.min.x_m);
  result.set_min_y_m(region.min.y_m);
  result.set_max_x_m(region.max.x_m);
  result.set_max_y_m(region.max.y_m);
  if (region.yaw_tolerance_rad < std::numbers::pi) {
    result.set_yaw_rad(region.yaw_rad);
    result.set_yaw_tolerance_rad(region.yaw_tolerance_rad);
  }
  return result;
}

}  // namespace fleetloc
