fleetloc_test(textbook DEPS fleetloc::baselines fleetloc::filter fleetloc::motion fleetloc::sensor
                            fleetloc::options_proto)
