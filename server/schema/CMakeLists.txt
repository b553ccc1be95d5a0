set(stem ${CMAKE_CURRENT_BINARY_DIR}/stored.pb)
add_custom_command(
  OUTPUT ${stem}.cc ${stem}.h
  COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I ${PROJECT_SOURCE_DIR}/proto -I ${CMAKE_CURRENT_SOURCE_DIR}
          --cpp_out=${CMAKE_CURRENT_BINARY_DIR} stored.proto
  DEPENDS stored.proto)

add_library(fleetloc_server_schema STATIC ${stem}.cc)
add_library(fleetloc::server_schema ALIAS fleetloc_server_schema)
set_target_properties(fleetloc_server_schema PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fleetloc_server_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(fleetloc_server_schema PUBLIC fleetloc::messages)
