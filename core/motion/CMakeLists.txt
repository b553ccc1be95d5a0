fleetloc_library(motion DEPS fleetloc::base fleetloc::geometry PRIVATE_DEPS fleetloc::options_proto)
