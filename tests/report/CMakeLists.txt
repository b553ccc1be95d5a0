fleetloc_test(report DEPS fleetloc::report fleetloc::web)
