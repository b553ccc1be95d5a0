find_package(LibArchive REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
fleetloc_library(file_io
  DEPS fleetloc::base absl::statusor absl::strings absl::str_format
  PRIVATE_DEPS LibArchive::LibArchive yaml-cpp)
