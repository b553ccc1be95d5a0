fleetloc_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})

# Every file format at once. A program that needs only some can name their targets instead.
add_library(fleetloc_formats INTERFACE)
add_library(fleetloc::formats ALIAS fleetloc_formats)
target_link_libraries(fleetloc_formats INTERFACE fleetloc::config_files fleetloc::logs fleetloc::map_files)
