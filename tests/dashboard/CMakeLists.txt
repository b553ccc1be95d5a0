fleetloc_test(dashboard
  DEPS fleetloc::client fleetloc::test_support fleetloc::web PkgConfig::HTTPLIB)
add_dependencies(dashboard_test fleetloc fleetloc-server)
