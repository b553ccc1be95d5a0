fleetloc_test(experiments DEPS fleetloc::experiments fleetloc::formats fleetloc::options
                               fleetloc::server fleetloc::test_support)
add_dependencies(experiments_test fleetloc)
