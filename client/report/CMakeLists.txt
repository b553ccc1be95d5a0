fleetloc_library(report DEPS fleetloc::base fleetloc::convert PRIVATE_DEPS fleetloc::web)
