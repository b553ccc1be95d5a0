fleetloc_library(geometry)
