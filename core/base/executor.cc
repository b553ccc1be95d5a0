#include "core/base/executor.h"

namespace fleetloc {

void Executor::ParallelFor(int count, absl::FunctionRef<void(int)> task) const {
  for (int index = 0; index < count; ++index) task(index);
}

const Executor& SerialExecutor() {
  static const Executor serial;
  return serial;
}

}  // namespace fleetloc
