# Real processes on loopback. `./run soak` runs the long forms.
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
fleetloc_test(server DEPS fleetloc::client fleetloc::net fleetloc::server_test_support fleetloc::services
                          gRPC::grpc++ OpenSSL::Crypto PkgConfig::httplib SQLite3::SQLite3)
target_compile_definitions(server_test PRIVATE FLEETLOC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(server_test fleetloc-server)
