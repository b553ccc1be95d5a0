#pragma once

#include <cstdint>
#include <string>

#include "client/sim/robot.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::test {

inline constexpr char kOffice[] = "office";

// The simulator's office, in cells of 10 cm.
const v1::Map& OfficeMap();

// The same with a beacon besides, so that its content differs with `number`.
v1::Map OfficeEdition(int number);

// The office with a rack that its map lacks, beside the first metres of the tour.
sim::World OfficeWithRack();
Point RackCorner();

// A small map whose content differs with `number`.
v1::Map BeaconMap(int number);

// A simulated robot on the office's tour, which writes the requests that a real one would send.
class OfficeRobot {
 public:
  // The number decides where it starts.
  OfficeRobot(std::string name, int number, const sim::World& world);
  explicit OfficeRobot(std::string name, int number = 0);

  // With its true pose as the prior.
  v1::ResetRequest ResetRequest(const std::string& map = kOffice) const;
  void set_epoch(uint64_t epoch) { epoch_ = epoch; }

  // Drives on for a tenth of a second and scans.
  v1::UpdateRequest NextUpdate();

  // Whether the estimate is `tracking`, and right.
  bool IsTrackedBy(const v1::Estimate& estimate) const;

  const std::string& name() const { return name_; }
  sim::Robot& body() { return body_; }

 private:
  std::string name_;
  sim::Robot body_;
  uint64_t epoch_ = 1;
  uint64_t sequence_ = 0;
};

}  // namespace fleetloc::test
