fleetloc_program(calibrate-bench DEPS fleetloc::bag_writer fleetloc::formats fleetloc::scenarios
                                      fleetloc::sim fleetloc::test_support)
add_dependencies(calibrate-bench fleetloc)
