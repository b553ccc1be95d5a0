find_package(PNG REQUIRED)
pkg_check_modules(GRAPHICS_MAGICK REQUIRED IMPORTED_TARGET GraphicsMagick)
fleetloc_library(map_files
  DEPS fleetloc::messages absl::statusor
  PRIVATE_DEPS fleetloc::convert fleetloc::file_io PNG::PNG PkgConfig::GRAPHICS_MAGICK)
# GraphicsMagick's headers put names such as Image in the global namespace.
set_source_files_properties(magick_image.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
