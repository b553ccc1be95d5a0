#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/mapping/witness.h"
#include "server/fleet/floor.h"
#include "server/fleet/pass_queue.h"

namespace fleetloc::server {

// Hands what one robot sees of its floors to the queue of passes. Not thread-safe.
class Lookout {
 public:
  // `floors` are the localizer's, and must outlive this.
  Lookout(std::string session, std::span<const Floor> floors, PassQueue& passes)
      : session_(std::move(session)), floors_(floors), passes_(passes) {}

  // After each update.
  void Observe(const Localizer& localizer);
  // Hands over the pass so far.
  void Finish() { HandOver(witness_.Finish()); }
  // After a drill, when the localizer is sure of a wrong pose until it notices.
  void LookAway();

 private:
  void HandOver(std::optional<Pass> pass);

  const std::string session_;
  const std::span<const Floor> floors_;
  PassQueue& passes_;
  Witness witness_;
  int updates_to_skip_ = 0;
};

}  // namespace fleetloc::server
