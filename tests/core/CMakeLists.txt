fleetloc_test(core DEPS fleetloc::belief fleetloc::filter fleetloc::motion fleetloc::odometry
                        fleetloc::options_proto
                        fleetloc::registration fleetloc::search fleetloc::sensor)
