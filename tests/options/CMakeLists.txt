fleetloc_test(options DEPS fleetloc::options fleetloc::test_support)
