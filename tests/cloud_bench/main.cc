// Times the way of a point cloud from its serialized message to an update. See docs/performance.md.
#include <benchmark/benchmark.h>

#include <numbers>
#include <string>
#include <vector>

#include "client/formats/ros/scan_assembler.h"
#include "tests/bag_writer/clouds.h"

namespace fleetloc::test {
namespace {

formats::WireReader AsCdr(const std::string& bytes) {
  return formats::WireReader(bytes, formats::Encoding::kCdr);
}

// Every ray returns. In a small room most points are of walls, which cost the most.
void Reduce(benchmark::State& state, const std::vector<Ray>& rays, uint32_t rows,
            const CloudFormat& format, const Xyz& roll_pitch_yaw_rad) {
  constexpr double kStampS = 1000;
  const auto half_m = static_cast<double>(state.range(0)) / 2;
  RosPose mount = {0, "base_link", "laser", {0.2, 0, 0.8}, roll_pitch_yaw_rad};
  const std::vector<SeenPoint> points = Look(
      {{{-half_m, -half_m, 0}, {half_m, half_m, 4}}}, rays, [&](double) { return mount; }, 0.02);
  const std::string cloud =
      Serialize({"/points", 0, PackCloud(kStampS, points, format, rows)}, Wire::kCdr);

  formats::ScanAssembler assembler({}, /*patience_s=*/1);
  assembler.AddTf(AsCdr(Serialize({"/tf_static", 0, mount}, Wire::kCdr)), true, kStampS);
  for (int tick = -250; tick <= 10; ++tick) {
    const double after_s = 0.02 * tick;
    const RosPose pose = {kStampS + after_s, "odom", "base_link", {after_s}, {0, 0, after_s / 2}};
    assembler.AddTf(AsCdr(Serialize({"/tf", 0, pose}, Wire::kCdr)), false, pose.stamp_s);
  }
  v1::UpdateRequest update;
  for ([[maybe_unused]] auto iteration : state) {
    assembler.AddScan(formats::LidarType::kCloud, AsCdr(cloud), kStampS + 0.1);
    if (assembler.Next(kStampS + 0.2, update) != absl::OkStatus()) state.SkipWithError("no scan");
  }
  state.counters["cloud_bytes"] = static_cast<double>(cloud.size());
  state.counters["update_bytes"] = static_cast<double>(update.ByteSizeLong());
}

void InRooms(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("room_m")->Arg(4)->Arg(30)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Reduce, ouster_128x2048, SpinningRays(128, 2048, -22.5, 22.5), 128,
                  CloudFormat::Ouster(), Xyz{})
    ->Apply(InRooms);
BENCHMARK_CAPTURE(Reduce, hesai_128x2048, SpinningRays(128, 2048, -25, 15), 1, CloudFormat::Hesai(),
                  Xyz{})
    ->Apply(InRooms);
BENCHMARK_CAPTURE(Reduce, velodyne_16x1800, SpinningRays(16, 1800, -15, 15), 1,
                  CloudFormat::Velodyne(), Xyz{})
    ->Apply(InRooms);
BENCHMARK_CAPTURE(Reduce, camera_480x640, CameraRays(480, 640), 480, CloudFormat::PositionsOnly(),
                  Xyz{-std::numbers::pi / 2, 0, -std::numbers::pi / 2})
    ->Apply(InRooms);

}  // namespace
}  // namespace fleetloc::test

BENCHMARK_MAIN();
