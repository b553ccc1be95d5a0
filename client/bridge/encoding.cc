#include "client/bridge/encoding.h"

#include <array>
#include <bit>
#include <cmath>

#include "client/formats/ros/transform.h"
#include "proto/convert.h"

namespace fleetloc::bridge {
namespace {

// The counterpart of formats::WireReader, in the machine's byte order.
class CdrWriter {
 public:
  template <typename Number>
  void Write(Number number) {
    Align(sizeof(number));
    body_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }

  void WriteString(const std::string& text) {
    Write(static_cast<uint32_t>(text.size() + 1));
    body_.append(text.c_str(), text.size() + 1);
  }

  void WriteHeader(double stamp_s, const std::string& frame) {
    const double seconds = std::floor(stamp_s);
    Write(static_cast<int32_t>(static_cast<int64_t>(seconds)));
    Write(static_cast<uint32_t>(std::fmin(std::round((stamp_s - seconds) * 1e9), 999'999'999)));
    WriteString(frame);
  }

  void WritePose(const Pose& pose) {
    const formats::Transform transform = formats::ToTransform(pose);
    for (const double value : transform.translation_m) Write(value);
    for (const double value : transform.rotation) Write(value);
  }

  std::string Finish() {
    Align(4);
    return std::string{0, std::endian::native == std::endian::little, 0, 0} + body_;
  }

 private:
  void Align(size_t size) { body_.resize((body_.size() + size - 1) / size * size); }

  std::string body_;
};

}  // namespace

std::string EncodeTf(double stamp_s, const std::string& parent, const std::string& child,
                     const Pose& parent_from_child) {
  CdrWriter writer;
  writer.Write<uint32_t>(1);
  writer.WriteHeader(stamp_s, parent);
  writer.WriteString(child);
  writer.WritePose(parent_from_child);
  return writer.Finish();
}

std::string EncodePose(const std::string& frame, const v1::Estimate& estimate) {
  CdrWriter writer;
  writer.WriteHeader(estimate.stamp_s(), frame);
  writer.WritePose(FromProto(estimate.pose()));
  const Covariance c = FromProto(estimate.covariance());
  // For x, y, z, roll, pitch and yaw.
  const std::array<std::array<double, 6>, 6> matrix = {{{c.xx, c.xy, 0, 0, 0, c.x_yaw},
                                                        {c.xy, c.yy, 0, 0, 0, c.y_yaw},
                                                        {},
                                                        {},
                                                        {},
                                                        {c.x_yaw, c.y_yaw, 0, 0, 0, c.yaw_yaw}}};
  for (const auto& row : matrix) {
    for (const double value : row) writer.Write(value);
  }
  return writer.Finish();
}

std::string EncodeParticleCloud(const std::string& frame, const v1::Belief& belief) {
  const v1::Particles& particles = belief.particles();
  CdrWriter writer;
  writer.WriteHeader(belief.estimate().stamp_s(), frame);
  writer.Write<uint32_t>(particles.weights_size());
  for (int i = 0; i < particles.weights_size(); ++i) {
    writer.WritePose({particles.origin().x_m() + particles.x_m(i),
                      particles.origin().y_m() + particles.y_m(i), particles.yaw_rad(i)});
    writer.Write<double>(particles.weights(i));
  }
  return writer.Finish();
}

std::string EncodeDiagnostics(double stamp_s, const std::string& robot,
                              const Diagnosis& diagnosis) {
  CdrWriter writer;
  writer.WriteHeader(stamp_s, "");
  writer.Write<uint32_t>(1);
  writer.Write(diagnosis.level);
  writer.WriteString("fleetloc: localization");
  writer.WriteString(diagnosis.message);
  writer.WriteString(robot);
  writer.Write(static_cast<uint32_t>(diagnosis.values.size()));
  for (const auto& [key, value] : diagnosis.values) {
    writer.WriteString(key);
    writer.WriteString(value);
  }
  return writer.Finish();
}

}  // namespace fleetloc::bridge
