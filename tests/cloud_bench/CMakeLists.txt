find_package(benchmark CONFIG REQUIRED)
fleetloc_program(fleetloc-cloud-bench DEPS benchmark::benchmark fleetloc::bag_writer fleetloc::ros)
