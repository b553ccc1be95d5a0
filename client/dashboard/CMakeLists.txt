fleetloc_library(dashboard
  DEPS fleetloc::client
  PRIVATE_DEPS fleetloc::baselines fleetloc::logs fleetloc::map_files fleetloc::net
               fleetloc::options fleetloc::scenarios fleetloc::web)
