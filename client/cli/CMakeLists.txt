find_package(CLI11 CONFIG REQUIRED)
fleetloc_library(cli
  DEPS fleetloc::geometry absl::status absl::strings
  PRIVATE_DEPS
    CLI11::CLI11
    absl::cleanup
    fleetloc::bridge
    fleetloc::calibrate
    fleetloc::client
    fleetloc::experiments
    fleetloc::dashboard
    fleetloc::formats
    fleetloc::load
    fleetloc::options
    fleetloc::replay
    fleetloc::report
    fleetloc::scenarios
    fleetloc::server
    fleetloc::server_fleet
)
# Optimizing CLI11 takes half a minute, and it runs once.
set_source_files_properties(command.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS FLEETLOC_VERSION="${PROJECT_VERSION}")

fleetloc_program(fleetloc DEPS fleetloc::cli)
