#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetloc::formats {

// Collects what a reader has to tell the user, without repeating itself.
class Notes {
 public:
  // Ignores a note that has been added before.
  void Add(const std::string& note);
  // For what can happen once for every sample: one note gives the count and the first place.
  void Count(const std::string& event, absl::string_view place);

  // Returns and forgets what has been collected.
  std::vector<std::string> Take();

 private:
  struct Tally {
    uint64_t count = 0;
    std::string first_place;
  };

  std::set<std::string> added_;
  std::vector<std::string> untold_;
  std::map<std::string, Tally> tallies_;
};

}  // namespace fleetloc::formats
