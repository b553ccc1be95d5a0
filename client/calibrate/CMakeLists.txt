fleetloc_library(calibrate
  DEPS fleetloc::localizer fleetloc::odometry fleetloc::ros
  PRIVATE_DEPS Eigen3::Eigen)
