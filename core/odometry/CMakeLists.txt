fleetloc_library(odometry
  DEPS fleetloc::motion fleetloc::registration
  PRIVATE_DEPS Eigen3::Eigen fleetloc::options_proto)
