find_package(yaml-cpp CONFIG REQUIRED)
fleetloc_library(basic_formats
  DEPS fleetloc::base absl::statusor absl::strings
  PRIVATE_DEPS absl::cleanup yaml-cpp)
