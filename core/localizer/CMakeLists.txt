fleetloc_library(localizer
  DEPS fleetloc::filter fleetloc::options_proto fleetloc::sensor
  PRIVATE_DEPS fleetloc::search)
