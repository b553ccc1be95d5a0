fleetloc_test(core DEPS fleetloc::belief fleetloc::filter fleetloc::motion fleetloc::options_proto
                        fleetloc::registration fleetloc::search fleetloc::sensor)
