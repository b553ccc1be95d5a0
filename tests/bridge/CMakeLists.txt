find_package(CycloneDDS CONFIG QUIET)
if(NOT FLEETLOC_BRIDGE OR NOT CycloneDDS_FOUND)
  message(STATUS "The bridge's tests are left out: they need Fast DDS and Cyclone DDS")
  return()
endif()

find_program(CYCLONE_IDLC idlc REQUIRED)
# Without type information (-t), as ROS 2 uses Cyclone DDS.
add_custom_command(
  OUTPUT ros2.c ros2.h
  COMMAND ${CYCLONE_IDLC} -t -x final -f case-sensitive ${CMAKE_CURRENT_SOURCE_DIR}/ros2.idl
  DEPENDS ros2.idl)
add_library(ros2_types STATIC ros2.c)
set_target_properties(ros2_types PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(ros2_types SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ros2_types PUBLIC CycloneDDS::ddsc)

fleetloc_test(bridge DEPS
  fleetloc::bag_writer fleetloc::bags fleetloc::bridge fleetloc::formats fleetloc::scenarios
  fleetloc::sim fleetloc::test_support ros2_types)
add_dependencies(bridge_test fleetloc fleetloc-server)
