fleetloc_test(own_files DEPS
  fleetloc::bag_writer fleetloc::formats fleetloc::scenarios fleetloc::sim fleetloc::test_support)
add_dependencies(own_files_test fleetloc)
