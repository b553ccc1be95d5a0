fleetloc_library(mapping DEPS fleetloc::localizer fleetloc::registration PRIVATE_DEPS Eigen3::Eigen)
