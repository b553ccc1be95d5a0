fleetloc_test(sdk DEPS fleetloc::client fleetloc::services fleetloc::test_support)
