fleetloc_library(options DEPS fleetloc::options_proto fleetloc::base)
