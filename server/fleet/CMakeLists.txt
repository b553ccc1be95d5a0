# Free of gRPC, so that ThreadSanitizer and the fuzzer can see all of it.
fleetloc_library(server_fleet DEPS fleetloc::convert fleetloc::localizer fleetloc::mapping
                                   fleetloc::server_schema fleetloc::server_store absl::flat_hash_map
                              PRIVATE_DEPS fleetloc::options)
