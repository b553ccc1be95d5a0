fleetloc_library(map DEPS fleetloc::base fleetloc::geometry)
