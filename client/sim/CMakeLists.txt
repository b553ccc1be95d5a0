fleetloc_library(sim DEPS fleetloc::map)
