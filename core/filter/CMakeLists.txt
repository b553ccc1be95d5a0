fleetloc_library(filter DEPS fleetloc::map fleetloc::motion
                 PRIVATE_DEPS Eigen3::Eigen fleetloc::options_proto)
