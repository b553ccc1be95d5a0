fleetloc_test(e2e DEPS fleetloc::formats fleetloc::replay fleetloc::scenarios fleetloc::test_support)
add_dependencies(e2e_test fleetloc fleetloc-server)
target_compile_definitions(e2e_test PRIVATE
  FLEETLOC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  FLEETLOC_PROTOC="${Protobuf_PROTOC_EXECUTABLE}")
