#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "client/formats/log/tum.h"
#include "gmock/gmock.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::test {

using Trajectory = std::vector<formats::StampedPose>;

// A run of `fleetloc replay` that has to succeed.
struct Replayed {
  explicit Replayed(std::vector<std::string> flags) {
    const TempFolder folder;
    flags.insert(flags.begin(), {"replay", "--json", "--output", folder / "out.tum"});
    outcome = Fleetloc(flags);
    if (outcome.exit_code != 0) throw std::runtime_error(outcome.err);
    tum = Slurp(folder / "out.tum");
    poses = Must(formats::ReadTum(folder / "out.tum"));
  }

  double Figure(const std::string& key) const {
    return std::stod(
        outcome.out.substr(outcome.out.find(':', outcome.out.find('"' + key + '"')) + 1));
  }

  Outcome outcome;
  std::string tum;
  // Sorted by stamp.
  Trajectory poses;
};

}  // namespace fleetloc::test
