fleetloc_program(fleetloc-calibrate-bench DEPS fleetloc::bag_writer fleetloc::formats fleetloc::scenarios
                                      fleetloc::sim fleetloc::test_support)
add_dependencies(fleetloc-calibrate-bench fleetloc)
