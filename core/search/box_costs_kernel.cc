#include <algorithm>

#include "core/search/box_costs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/box_costs_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Points between two checks of whether every lane is out already.
constexpr size_t kPointsPerCheck = 16;

uint32_t StripCosts(const uint8_t* minima, const SearchGrid::Strip& strip, const ScanOffsets& scan,
                    uint8_t max_cost, uint8_t* costs) {
  const hn::CappedTag<uint8_t, SearchGrid::kStripBlocks> d;
  const auto most = hn::Set(d, kMaxPointCost);
  const auto limit = hn::Set(d, max_cost);
  uint32_t kept = 0;
  for (size_t lane = 0; lane < SearchGrid::kStripBlocks; lane += hn::Lanes(d)) {
    auto sum = hn::LoadU(d, strip.start_costs + lane);
    for (size_t i = 0; i < scan.size && !hn::AllTrue(d, sum > limit);) {
      for (const size_t stop = std::min(i + kPointsPerCheck, scan.size); i < stop; ++i) {
        const auto distance = hn::LoadU(d, minima + lane + scan.offsets[i]);
        sum = hn::SaturatedAdd(
            sum, hn::Min(hn::SaturatedSub(distance, hn::Set(d, scan.slacks[i])), most));
      }
    }
    hn::StoreU(sum, d, costs + lane);
    uint8_t bits[8] = {};
    hn::StoreMaskBits(d, hn::Not(sum > limit), bits);
    for (int byte = 0; byte < 4; ++byte) kept |= uint32_t{bits[byte]} << (8 * byte) << lane;
  }
  return kept;
}

// One gathered word holds the distances for both cells of a pair.
void CellCosts(const uint8_t* distances, const int32_t* cells, size_t count, int gap,
               const ScanOffsets& scan, int max_cost, int32_t* costs) {
  const Ints limit = hn::Set(kI32, max_cost);
  for (size_t first = 0; first < count; first += kLanes) {
    const Ints cell = hn::LoadU(kI32, cells + first);
    Ints left = hn::Zero(kI32);
    Ints right = hn::Zero(kI32);
    for (size_t i = 0; i < scan.size && !hn::AllTrue(kI32, hn::Min(left, right) > limit);) {
      for (const size_t stop = std::min(i + kPointsPerCheck, scan.size); i < stop; ++i) {
        const auto cost = [slack = scan.slacks[i]](Ints word) HWY_ATTR {
          const Ints distance = hn::And(word, hn::Set(kI32, 0xFF));
          return hn::Min(hn::Max(distance - hn::Set(kI32, slack), hn::Zero(kI32)),
                         hn::Set(kI32, kMaxPointCost));
        };
        const Ints word = GatherWords(distances, cell + hn::Set(kI32, scan.offsets[i]));
        left += cost(word);
        right += cost(hn::ShiftRightSame(word, 8 * gap));
      }
    }
    hn::StoreInterleaved2(left, right, kI32, costs + 2 * first);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(StripCosts);
HWY_EXPORT(CellCosts);

uint32_t ScoreStrip(const uint8_t* minima, const SearchGrid::Strip& strip, const ScanOffsets& scan,
                    uint8_t max_cost, uint8_t* costs) {
  return HWY_DYNAMIC_DISPATCH(StripCosts)(minima, strip, scan, max_cost, costs);
}

void ScoreCellPairs(const uint8_t* distances, const int32_t* cells, size_t count, int gap,
                    const ScanOffsets& scan, int max_cost, int32_t* costs) {
  HWY_DYNAMIC_DISPATCH(CellCosts)(distances, cells, count, gap, scan, max_cost, costs);
}

}  // namespace fleetloc
#endif
