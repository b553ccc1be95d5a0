find_package(prometheus-cpp CONFIG REQUIRED)
fleetloc_library(server DEPS fleetloc::base
                        PRIVATE_DEPS fleetloc::server_auth fleetloc::server_fleet fleetloc::services
                                     fleetloc::net gRPC::grpc++_reflection prometheus-cpp::core)
