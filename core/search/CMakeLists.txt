fleetloc_library(search DEPS fleetloc::sensor PRIVATE_DEPS Eigen3::Eigen)
