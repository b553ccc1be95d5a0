fleetloc_library(config_files
  DEPS fleetloc::messages absl::statusor
  PRIVATE_DEPS fleetloc::file_io fleetloc::options)
