fleetloc_test(core DEPS fleetloc::filter fleetloc::motion fleetloc::options_proto fleetloc::search
                        fleetloc::sensor)
