fleetloc_library(dashboard
  DEPS fleetloc::client
  PRIVATE_DEPS fleetloc::baselines fleetloc::logs fleetloc::net fleetloc::options
               fleetloc::scenarios fleetloc::web)
