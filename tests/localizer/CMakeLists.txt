fleetloc_test(localizer DEPS fleetloc::localizer fleetloc::sim)
