#pragma once

#include "absl/functional/function_ref.h"

namespace fleetloc {

// Lends threads to the core, which starts none of its own. This base class has only the caller's.
class Executor {
 public:
  virtual ~Executor() = default;

  // Calls `task` once for each index in [0, count), in any order and on any threads, the caller's
  // among them, and returns when all are done. Results never depend on how the work was shared.
  virtual void ParallelFor(int count, absl::FunctionRef<void(int)> task) const;

  // Whether long work should stop. Any of the threads may ask, and a yes is never taken back while
  // that work lasts. Localizer says what is left of it.
  virtual bool Interrupted() const { return false; }
};

const Executor& SerialExecutor();

}  // namespace fleetloc
