pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)

fleetloc_library(dashboard
  DEPS fleetloc::client
  PRIVATE_DEPS fleetloc::baselines fleetloc::logs fleetloc::options fleetloc::scenarios
               fleetloc::web PkgConfig::HTTPLIB)
