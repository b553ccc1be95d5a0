fleetloc_test(sim DEPS fleetloc::sim)
