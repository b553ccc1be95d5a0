# Generates C++ from fleetloc/v1/NAME.proto for each NAME, and builds it as one library.
function(fleetloc_generated_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "GRPC" "" "FILES;DEPS")
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  set(flags --cpp_out=${out})
  set(kind pb)
  if(ARG_GRPC)
    set(flags --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    set(kind grpc.pb)
  endif()
  foreach(file IN LISTS ARG_FILES)
    set(stem ${out}/fleetloc/v1/${file}.${kind})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I ${CMAKE_CURRENT_SOURCE_DIR} ${flags}
              fleetloc/v1/${file}.proto
      DEPENDS fleetloc/v1/${file}.proto)
    list(APPEND sources ${stem}.cc)
  endforeach()
  add_library(fleetloc_${name} STATIC ${sources})
  add_library(fleetloc::${name} ALIAS fleetloc_${name})
  set_target_properties(fleetloc_${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(fleetloc_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(fleetloc_${name} PUBLIC ${ARG_DEPS})
endfunction()

fleetloc_generated_library(options_proto
  FILES options calibration filter_state
  DEPS protobuf::libprotobuf)

if(FLEETLOC_CORE_ONLY)
  return()
endif()

find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
fleetloc_generated_library(messages
  FILES geometry map observation belief localization fleet
  DEPS fleetloc::options_proto)
fleetloc_generated_library(services GRPC
  FILES localization fleet
  DEPS fleetloc::messages gRPC::grpc++)
find_package(OpenSSL REQUIRED)
fleetloc_library(convert DEPS fleetloc::messages fleetloc::geometry absl::strings
                         PRIVATE_DEPS absl::synchronization OpenSSL::Crypto)
