fleetloc_test(core DEPS fleetloc::filter fleetloc::motion fleetloc::options_proto
                        fleetloc::registration fleetloc::search fleetloc::sensor)
