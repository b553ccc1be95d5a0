fleetloc_test(replay DEPS fleetloc::replay fleetloc::test_support)
