// The vector types of the kernels. Highway includes this once for each instruction set, hence the
// guard that toggles.
#if defined(FLEETLOC_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLEETLOC_VECTORS_INL_H
#undef FLEETLOC_VECTORS_INL_H
#else
#define FLEETLOC_VECTORS_INL_H
#endif

#include <cstdint>
#include <numbers>

#include "core/base/lanes.h"
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, kMaxLanes> kF32;
inline constexpr hn::CappedTag<int32_t, kMaxLanes> kI32;
inline constexpr hn::CappedTag<uint32_t, kMaxLanes> kU32;
inline constexpr size_t kLanes = hn::MaxLanes(kF32);

using Floats = hn::Vec<hn::CappedTag<float, kMaxLanes>>;
using Ints = hn::Vec<hn::CappedTag<int32_t, kMaxLanes>>;
using Words = hn::Vec<hn::CappedTag<uint32_t, kMaxLanes>>;

HWY_INLINE Floats Splat(double value) { return hn::Set(kF32, static_cast<float>(value)); }
HWY_INLINE Floats Fetch(const float* from) { return hn::LoadU(kF32, from); }
HWY_INLINE void Put(Floats values, float* to) { hn::StoreU(values, kF32, to); }
HWY_INLINE float Total(Floats values) { return hn::GetLane(hn::SumOfLanes(kF32, values)); }

HWY_INLINE Floats WrapAngles(Floats angles_rad) {
  const Floats turns = hn::Round(angles_rad * Splat(0.5 * std::numbers::inv_pi));
  return hn::NegMulAdd(turns, Splat(2 * std::numbers::pi), angles_rad);
}

// For a divisor.
HWY_INLINE Floats AwayFromZero(Floats values) {
  return hn::IfThenElse(hn::Abs(values) < Splat(1e-9), Splat(1e-9), values);
}

// Rounds toward zero and into [0, last]. What is negative, huge or NaN ends up at either end.
HWY_INLINE Ints ClampedIndex(Floats coordinate, int last) {
#if HWY_TARGET == HWY_AVX2
  // Highway's conversion spends three more instructions on saturation, which the clamp makes moot.
  const Words whole{_mm256_cvttps_epi32(coordinate.raw)};
#else
  const Words whole = hn::BitCast(kU32, hn::ConvertTo(kI32, coordinate));
#endif
  return hn::BitCast(kI32, hn::Min(whole, hn::Set(kU32, last)));
}

// Keeps the compiler from packing plain loads into vectors, which is slower than leaving them.
HWY_INLINE uint32_t Unvectorized(uint32_t value) {
  asm("" : "+r"(value));
  return value;
}

// The four bytes at each byte offset. Tables end in spare bytes to allow for that.
HWY_INLINE Ints GatherWords(const void* table, Ints byte_offsets) {
  return hn::GatherOffset(kI32, static_cast<const int32_t*>(table), byte_offsets);
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
