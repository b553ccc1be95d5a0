find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
fleetloc_library(file_io
  DEPS fleetloc::base fleetloc::basic_formats absl::statusor absl::strings absl::str_format
  PRIVATE_DEPS LibArchive::LibArchive ZLIB::ZLIB)
