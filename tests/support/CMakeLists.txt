fleetloc_library(test_support DEPS GTest::gmock absl::statusor absl::strings)
target_compile_options(fleetloc_test_support PRIVATE -O0)
