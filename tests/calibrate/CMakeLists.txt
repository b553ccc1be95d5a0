fleetloc_test(calibrate DEPS fleetloc::bag_writer fleetloc::calibrate fleetloc::formats fleetloc::scenarios fleetloc::sim
                             fleetloc::test_support)
add_dependencies(calibrate_test fleetloc)
