set(stem ${PROJECT_BINARY_DIR}/client/web/page.pb)
add_custom_command(
  OUTPUT ${stem}.cc ${stem}.h
  COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I ${PROJECT_SOURCE_DIR}/proto -I ${CMAKE_CURRENT_SOURCE_DIR}
          --cpp_out=${CMAKE_CURRENT_BINARY_DIR} page.proto
  DEPENDS page.proto)

# The pages' files become one small source file, so editing them compiles nothing else.
file(GLOB assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} common/* live/* report/*)
list(FILTER assets INCLUDE REGEX "\\.(html|css|js|svg)$")
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=${embedded} -P embed.cmake
  DEPENDS embed.cmake ${assets}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

add_library(fleetloc_web_generated STATIC ${stem}.cc ${embedded})
set_target_properties(fleetloc_web_generated PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fleetloc_web_generated SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_include_directories(fleetloc_web_generated PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fleetloc_web_generated PUBLIC fleetloc::messages)

fleetloc_library(web DEPS fleetloc_web_generated fleetloc::base PRIVATE_DEPS fleetloc::map)
