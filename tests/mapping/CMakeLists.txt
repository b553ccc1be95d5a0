fleetloc_test(mapping DEPS fleetloc::bag_writer fleetloc::formats fleetloc::mapping fleetloc::scenarios
                           fleetloc::sim fleetloc::test_support)
add_dependencies(mapping_test fleetloc)
