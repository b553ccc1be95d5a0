pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
fleetloc_test(dashboard
  DEPS fleetloc::client fleetloc::test_support fleetloc::web PkgConfig::httplib)
add_dependencies(dashboard_test fleetloc fleetloc-server)
