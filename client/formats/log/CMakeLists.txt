fleetloc_library(logs
  DEPS fleetloc::convert absl::statusor
  PRIVATE_DEPS fleetloc::bags fleetloc::file_io)
