fleetloc_library(registration DEPS fleetloc::sensor PRIVATE_DEPS Eigen3::Eigen)
