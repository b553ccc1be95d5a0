fleetloc_library(logs
  DEPS fleetloc::convert absl::statusor
  PRIVATE_DEPS fleetloc::file_io)
