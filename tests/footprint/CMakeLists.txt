# A program of its own, because it replaces operator new.
fleetloc_test(footprint DEPS fleetloc::localizer fleetloc::options fleetloc::sim)
