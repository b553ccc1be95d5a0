fleetloc_library(baselines DEPS fleetloc::map PRIVATE_DEPS Eigen3::Eigen)
