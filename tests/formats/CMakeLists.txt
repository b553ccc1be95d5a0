find_package(PNG REQUIRED)
pkg_check_modules(GRAPHICS_MAGICK REQUIRED IMPORTED_TARGET GraphicsMagick)
fleetloc_test(formats DEPS
  fleetloc::bag_writer fleetloc::convert fleetloc::formats fleetloc::test_support
  PNG::PNG PkgConfig::GRAPHICS_MAGICK)
set_source_files_properties(image_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
