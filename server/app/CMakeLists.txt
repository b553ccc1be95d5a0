find_package(CLI11 CONFIG REQUIRED)
fleetloc_library(server_app DEPS fleetloc::server
                            PRIVATE_DEPS CLI11::CLI11 fleetloc::basic_formats fleetloc::server_auth
                                         gRPC::grpc++)
target_compile_definitions(fleetloc_server_app PRIVATE FLEETLOC_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and CLI11 is slow to optimize.
target_compile_options(fleetloc_server_app PRIVATE -O1)
fleetloc_program(fleetloc-server DEPS fleetloc::server_app)
