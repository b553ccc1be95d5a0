fleetloc_library(scenarios DEPS fleetloc::sim fleetloc::convert)
