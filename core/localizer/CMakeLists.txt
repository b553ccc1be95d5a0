fleetloc_library(localizer
  DEPS fleetloc::belief fleetloc::options_proto
  PRIVATE_DEPS fleetloc::odometry fleetloc::search)
