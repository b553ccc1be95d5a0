find_package(OpenSSL REQUIRED)
fleetloc_library(server_auth DEPS fleetloc::convert fleetloc::server_base absl::flat_hash_map
                             PRIVATE_DEPS OpenSSL::Crypto)
