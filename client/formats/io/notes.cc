#include "client/formats/io/notes.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace fleetloc::formats {
namespace {

// Notes quote names from the input, of which there could be any number.
constexpr size_t kMaxNotes = 100;

}  // namespace

void Notes::Add(const std::string& note) {
  if (added_.size() < kMaxNotes && added_.insert(note).second) untold_.push_back(note);
}

void Notes::Count(const std::string& event, absl::string_view place) {
  if (tallies_.size() == kMaxNotes && !tallies_.contains(event)) return;
  Tally& tally = tallies_[event];
  if (tally.count++ == 0) tally.first_place = std::string(place);
}

std::vector<std::string> Notes::Take() {
  for (const auto& [event, tally] : std::exchange(tallies_, {})) {
    const std::string times = tally.count == 1 ? "" : absl::StrCat(tally.count, " times, first ");
    untold_.push_back(absl::StrCat(event, " (", times, "at ", tally.first_place, ")"));
  }
  return std::exchange(untold_, {});
}

}  // namespace fleetloc::formats
