fleetloc_library(experiments DEPS fleetloc::scenarios fleetloc::client
                 PRIVATE_DEPS fleetloc::baselines absl::cleanup)
