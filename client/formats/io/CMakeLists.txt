find_package(LibArchive REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
fleetloc_library(file_io
  DEPS fleetloc::base absl::statusor absl::strings absl::str_format
  PRIVATE_DEPS LibArchive::LibArchive yaml-cpp ZLIB::ZLIB)
