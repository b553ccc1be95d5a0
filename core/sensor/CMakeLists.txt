fleetloc_library(sensor DEPS fleetloc::map PRIVATE_DEPS fleetloc::options_proto)
