fleetloc_library(replay DEPS fleetloc::client fleetloc::formats fleetloc::report)
