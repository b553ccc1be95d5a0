fleetloc_library(load DEPS fleetloc::client fleetloc::sim PRIVATE_DEPS absl::cleanup fleetloc::scenarios)
