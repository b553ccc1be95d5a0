fleetloc_library(server_test_support DEPS fleetloc::scenarios fleetloc::test_support)
target_compile_options(fleetloc_server_test_support PRIVATE -O0)
