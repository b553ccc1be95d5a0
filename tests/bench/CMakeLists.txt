find_package(benchmark CONFIG REQUIRED)
fleetloc_program(fleetloc-bench DEPS benchmark::benchmark fleetloc::localizer fleetloc::options
                                     fleetloc::sensor fleetloc::server_base fleetloc::sim)
