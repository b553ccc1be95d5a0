fleetloc_program(fleetloc-bag-bench DEPS fleetloc::bag_writer fleetloc::formats fleetloc::scenarios
                                      fleetloc::sim fleetloc::test_support)
# The helpers look for the programs one folder up.
set_target_properties(fleetloc-bag-bench PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(fleetloc-bag-bench fleetloc)
