# Real processes on loopback. `./run soak` runs the long forms.
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
fleetloc_test(server DEPS fleetloc::client fleetloc::server_test_support fleetloc::services
                          PkgConfig::httplib)
target_compile_definitions(server_test PRIVATE FLEETLOC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(server_test fleetloc-server)
