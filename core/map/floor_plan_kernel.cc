#include "core/map/ray_casting.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/map/floor_plan_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// A vector of rays that go through the tree of walls together. One beam from the poses of a cloud
// meets much the same boxes.
class RayPacket {
 public:
  RayPacket(const Point& origin, const RayBatch& rays, size_t first)
      : origin_(origin),
        x_m_(Fetch(rays.x + first)),
        y_m_(Fetch(rays.y + first)),
        cos_(Fetch(rays.cos + first)),
        sin_(Fetch(rays.sin + first)),
        per_x_(Splat(1) / AwayFromZero(cos_)),
        per_y_(Splat(1) / AwayFromZero(sin_)),
        length_m_(Fetch(rays.length + first)) {}

  HWY_INLINE bool AnyEnters(const Point& min, const Point& max) const {
    // Keeps a wall on its box's edge from being lost to rounding.
    constexpr double kSlackM = 1e-3;
    const Floats left = ToX(min.x_m - kSlackM) * per_x_;
    const Floats right = ToX(max.x_m + kSlackM) * per_x_;
    const Floats bottom = ToY(min.y_m - kSlackM) * per_y_;
    const Floats top = ToY(max.y_m + kSlackM) * per_y_;
    const Floats enters_m = hn::Max(hn::Min(left, right), hn::Min(bottom, top));
    const Floats leaves_m = hn::Min(hn::Max(left, right), hn::Max(bottom, top));
    return !hn::AllFalse(kF32, hn::Max(enters_m, Splat(0)) <= hn::Min(leaves_m, length_m_));
  }

  HWY_INLINE void StopAt(const Wall& wall) {
    const auto [a_ahead_m, a_left_m] = Locate(wall[0]);
    const auto [b_ahead_m, b_left_m] = Locate(wall[1]);
    const auto crosses = hn::And(a_left_m * b_left_m <= Splat(0), a_left_m != b_left_m);
    const Floats along_m =
        hn::MulAdd(a_left_m / (a_left_m - b_left_m), b_ahead_m - a_ahead_m, a_ahead_m);
    length_m_ = hn::IfThenElse(hn::And(crosses, along_m >= Splat(0)), hn::Min(along_m, length_m_),
                               length_m_);
  }

  Floats length_m() const { return length_m_; }

 private:
  struct Seen {
    Floats ahead_m;
    Floats left_m;
  };

  HWY_INLINE Floats ToX(double x_m) const { return Splat(x_m - origin_.x_m) - x_m_; }
  HWY_INLINE Floats ToY(double y_m) const { return Splat(y_m - origin_.y_m) - y_m_; }

  // Two walls get the same side for the corner that they share, so no ray slips between them.
  HWY_INLINE Seen Locate(const Point& corner) const {
    const Floats x_m = ToX(corner.x_m);
    const Floats y_m = ToY(corner.y_m);
    return {hn::MulAdd(cos_, x_m, sin_ * y_m), hn::NegMulAdd(sin_, x_m, cos_ * y_m)};
  }

  Point origin_;
  Floats x_m_;
  Floats y_m_;
  Floats cos_;
  Floats sin_;
  Floats per_x_;
  Floats per_y_;
  Floats length_m_;
};

// Flattened, because the tree's query is compiled for no instruction set in particular.
HWY_FLATTEN void CastRayPackets(const IndexedFloorPlan& plan, const Point& origin, RayBatch& rays) {
  for (size_t i = 0; i < rays.size; i += kLanes) {
    RayPacket packet(origin, rays, i);
    plan.wall_tree().Query(
        {origin.x_m + rays.x[i], origin.y_m + rays.y[i]},
        [&](const Point& min, const Point& max) HWY_ATTR { return packet.AnyEnters(min, max); },
        [&](uint32_t wall) HWY_ATTR { packet.StopAt(plan.walls()[wall]); });
    Put(packet.length_m(), rays.length + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(CastRayPackets);

void CastRays(const IndexedFloorPlan& plan, const Point& origin, RayBatch& rays) {
  HWY_DYNAMIC_DISPATCH(CastRayPackets)(plan, origin, rays);
}

}  // namespace fleetloc
#endif
