fleetloc_library(ros DEPS fleetloc::convert fleetloc::file_io PRIVATE_DEPS Eigen3::Eigen)
