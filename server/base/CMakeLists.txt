find_package(spdlog CONFIG REQUIRED)
find_package(Threads REQUIRED)
fleetloc_library(server_base DEPS fleetloc::base absl::cleanup absl::time Threads::Threads
                             PRIVATE_DEPS spdlog::spdlog)
