find_package(SQLite3 REQUIRED)
fleetloc_test(stored DEPS fleetloc::client fleetloc::test_support SQLite3::SQLite3)
add_dependencies(stored_test fleetloc fleetloc-server)
target_compile_definitions(stored_test PRIVATE FLEETLOC_STORED_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
