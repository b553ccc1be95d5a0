fleetloc_library(belief DEPS fleetloc::filter fleetloc::sensor PRIVATE_DEPS Eigen3::Eigen)
