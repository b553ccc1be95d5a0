# Everything below the transport. .ci/checks/thread-sanitizer runs it too.
fleetloc_test(server_fleet DEPS fleetloc::server_fleet fleetloc::server_test_support)
