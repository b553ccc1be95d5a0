fleetloc_library(sensor DEPS fleetloc::map PRIVATE_DEPS absl::inlined_vector fleetloc::options_proto)
