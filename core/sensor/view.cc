#include "core/sensor/view.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"

namespace fleetloc {
namespace {

// Two cells of a common map, and more than most lidars' noise.
constexpr float kPatchM = 0.12F;
// More returns on one patch only share its errors.
constexpr float kMostReturnsPerPatch = 4;
// Some drivers add their noise to the maximum range, so a reading above this share of it may be no
// return.
constexpr float kSureShareOfRange = 0.96F;

// So many patches in a row, within this of a line, are a flat surface.
constexpr size_t kFewestFlatPatches = 4;
constexpr float kFlatM = 0.04F;

// People show no flat surface as long as this, and matter only within about this range.
constexpr float kLongerThanPeopleM = 0.8F;
constexpr float kPeopleRangeM = 2;
// Patches this far apart err independently.
constexpr float kIndependentM = 0.5F;

float SquaredGap(const Beam& a, const Beam& b) {
  const float dx = a.end_x_m - b.end_x_m;
  const float dy = a.end_y_m - b.end_y_m;
  return dx * dx + dy * dy;
}

bool IsSureReturn(const Beam& beam) {
  return beam.range_m > 0 && beam.range_m < kSureShareOfRange * beam.max_range_m;
}

// A lone reading between two that saw the same spot: noise, or a thing too thin to map. Faulty
// readings all end at the lidar, and saw nothing.
bool IsSpike(const Beam& before, const Beam& beam, const Beam& after) {
  return before.range_m > 0 && SquaredGap(before, after) < kPatchM * kPatchM &&
         SquaredGap(before, beam) > 4 * kPatchM * kPatchM;
}

// Its normal need not be of unit length.
struct Line {
  static Line Through(const Beam& a, const Beam& b) {
    return {b.end_x_m, b.end_y_m, a.end_y_m - b.end_y_m, b.end_x_m - a.end_x_m};
  }

  // In lengths of the normal.
  float Offset(float to_x_m, float to_y_m) const {
    return normal_x * (to_x_m - x_m) + normal_y * (to_y_m - y_m);
  }
  bool Passes(const Beam& beam, float within_m) const {
    const float offset = Offset(beam.end_x_m, beam.end_y_m);
    return offset * offset <= within_m * within_m * (normal_x * normal_x + normal_y * normal_y);
  }

  float x_m, y_m, normal_x, normal_y;
};

// The last patch of the straight run that starts at `from`.
size_t EndOfRun(std::span<const Beam> patches, size_t from) {
  size_t to = from + 1;
  for (Line chord{}; to + 1 < patches.size(); ++to) {
    const Line longer = Line::Through(patches[from], patches[to + 1]);
    if (!longer.Passes(patches[to], kFlatM) ||
        !longer.Passes(patches[(from + to + 1) / 2], kFlatM) ||
        !chord.Passes(patches[to + 1], 2 * kFlatM)) {
      break;
    }
    chord = longer;
  }
  return to;
}

}  // namespace

void View::Assign(const BeamSet& beams, std::span<const Part> parts, const Settings& settings) {
  beams_.clear();
  weights_.clear();
  part_ends_.clear();
  size_t first = 0;
  for (const Part& part : parts) {
    MergeReturns(beams, first, first + part.beam_count);
    part_ends_.push_back(beams_.size());
    first += PaddedSize(part.beam_count);
  }
  weights_.resize(PaddedSize(beams_.size()), 0);
  for (auto* array : {&x_m_, &y_m_, &normal_x_, &normal_y_, &standing_}) {
    array->assign(weights_.size(), 0);
  }
  first = 0;
  for (size_t i = 0; i < parts.size(); first = part_ends_[i++]) {
    FindFlats(first, part_ends_[i]);
    Place(first, part_ends_[i], parts[i].base_from_taken, settings);
  }
  DrawSamples(settings.max_samples, std::ranges::all_of(parts, [](const Part& part) {
                return part.beam_count < kFewestBeamsOfSurfaces;
              }));
}

void View::MergeReturns(const BeamSet& beams, size_t first, size_t end) {
  for (size_t i = first; i < end;) {
    Beam patch = beams[i++];
    if (!IsSureReturn(patch)) continue;
    float x_m = patch.end_x_m;
    float y_m = patch.end_y_m;
    float returns = 1;
    for (; i < end; ++i) {
      const Beam beam = beams[i];
      if (!IsSureReturn(beam)) continue;
      if (SquaredGap(patch, beam) > kPatchM * kPatchM) {
        if (i + 1 < end && IsSpike(beams[i - 1], beam, beams[i + 1])) continue;
        break;
      }
      x_m += beam.end_x_m;
      y_m += beam.end_y_m;
      ++returns;
    }
    patch.end_x_m = x_m / returns;
    patch.end_y_m = y_m / returns;
    beams_.push_back(patch);
    weights_.push_back(std::min(returns, kMostReturnsPerPatch));
  }
}

void View::FindFlats(size_t first, size_t end) {
  for (size_t from = first; from + kFewestFlatPatches <= end; ++from) {
    const size_t to = EndOfRun({beams_.data(), end}, from);
    if (to - from + 1 < kFewestFlatPatches) continue;
    // The ends of a run may be turning a corner.
    const size_t trim = to - from > kFewestFlatPatches ? 1 : 0;
    const Line line = Line::Through(beams_[from + trim], beams_[to - trim]);
    const float toward_lidar = std::copysign(
        1 / std::sqrt(line.normal_x * line.normal_x + line.normal_y * line.normal_y + 1e-12F),
        line.Offset(beams_[from].start_x_m, beams_[from].start_y_m));
    const bool is_long =
        SquaredGap(beams_[from], beams_[to]) > kLongerThanPeopleM * kLongerThanPeopleM;
    for (size_t i = from; i <= to; ++i) {
      normal_x_[i] = toward_lidar * line.normal_x;
      normal_y_[i] = toward_lidar * line.normal_y;
      standing_[i] = is_long;
    }
    from = to;
  }
}

void View::Place(size_t first, size_t end, const Pose& base_from_taken, const Settings& settings) {
  const float cos = std::cos(base_from_taken.yaw_rad);
  const float sin = std::sin(base_from_taken.yaw_rad);
  const auto move = [&](float& x, float& y, float plus_x, float plus_y) {
    const float moved_x = cos * x - sin * y + plus_x;
    y = sin * x + cos * y + plus_y;
    x = moved_x;
  };
  const float depth_m = settings.wall_depth_m;
  const float crowding = settings.crowding;
  for (size_t i = first; i < end; ++i) {
    Beam& beam = beams_[i];
    if (depth_m != 0) {
      const bool flat = normal_x_[i] != 0 || normal_y_[i] != 0;
      const float back = std::min(depth_m / beam.range_m, 0.5F);
      beam.end_x_m += flat ? depth_m * normal_x_[i] : back * (beam.start_x_m - beam.end_x_m);
      beam.end_y_m += flat ? depth_m * normal_y_[i] : back * (beam.start_y_m - beam.end_y_m);
    }
    move(beam.start_x_m, beam.start_y_m, base_from_taken.x_m, base_from_taken.y_m);
    move(beam.end_x_m, beam.end_y_m, base_from_taken.x_m, base_from_taken.y_m);
    move(normal_x_[i], normal_y_[i], 0, 0);
    x_m_[i] = beam.end_x_m;
    y_m_[i] = beam.end_y_m;

    const float squared = beam.range_m * beam.range_m * (1 / (kPeopleRangeM * kPeopleRangeM));
    standing_[i] = std::max(standing_[i], 1 - 0.98F / (1 + squared * squared));
    weights_[i] *= 1 - crowding * (1 - standing_[i]);
  }
}

void View::DrawSamples(size_t max_count, bool spots) {
  // Enough for both sides of a corridor behind a few things that interrupt them.
  constexpr size_t kRememberedWalls = 4;
  Line walls[kRememberedWalls];
  std::ranges::fill(walls, Line{1e6, 0, 1, 0});
  size_t last_wall = 0;

  samples_.resize(std::min(max_count, beams_.size()));
  for (size_t k = 0; k < samples_.size(); ++k) {
    const size_t i = SpreadIndex(k, samples_.size(), beams_.size());
    Beam beam = beams_[i];
    beam.range_m = std::sqrt(
        SquaredGap(beam, {.end_x_m = beam.start_x_m, .end_y_m = beam.start_y_m}) + 1e-12F);
    const float gap_m = k == 0 ? beam.range_m : std::sqrt(SquaredGap(beam, samples_[k - 1].beam));
    float irregularity_m = gap_m;
    for (const Line& wall : walls) {
      irregularity_m = std::min(irregularity_m, std::abs(wall.Offset(x_m_[i], y_m_[i])));
    }
    samples_[k] = {beam, gap_m, std::max(0.0F, irregularity_m - kFlatM), standing_[i], spots};

    if (normal_x_[i] == 0 && normal_y_[i] == 0) continue;
    if (walls[last_wall].normal_x != normal_x_[i] || walls[last_wall].normal_y != normal_y_[i]) {
      last_wall = (last_wall + 1) % kRememberedWalls;
    }
    walls[last_wall] = {x_m_[i], y_m_[i], normal_x_[i], normal_y_[i]};
  }
}

Patches View::Slice(size_t first, size_t end, const std::vector<float>& weights) const {
  return {end - first,
          x_m_.data() + first,
          y_m_.data() + first,
          normal_x_.data() + first,
          normal_y_.data() + first,
          weights.data() + first};
}

Patches View::standing(size_t part) const {
  return Slice(part == 0 ? 0 : part_ends_[part - 1], part_ends_[part], standing_);
}

double View::IndependentCount() const {
  const float patches_per_sample = static_cast<float>(beams_.size()) / samples_.size();
  float count = 0;
  for (const Sample& sample : samples_) {
    count += sample.standing * std::min(patches_per_sample, sample.gap_m / kIndependentM);
  }
  return count;
}

size_t View::MemoryBytes() const {
  return beams_.capacity() * (sizeof(Beam) + 6 * sizeof(float)) +
         samples_.capacity() * sizeof(Sample);
}

}  // namespace fleetloc
