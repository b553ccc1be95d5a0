#include "core/sensor/beam_model.h"

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

BeamModel::BeamModel(const v1::ScanOptions& options) {
  const double total = options.z_hit() + options.z_short() + options.z_max() + options.z_rand();
  mixture_ = {.hit = options.z_hit() / total,
              .cut_short = options.z_short() / total,
              .no_return = options.z_max() / total,
              .random = options.z_rand() / total,
              .sigma_m = options.sigma_hit_m(),
              .lambda_per_m = options.lambda_short_per_m()};
}

}  // namespace fleetloc
