fleetloc_library(mapping DEPS fleetloc::localizer)
