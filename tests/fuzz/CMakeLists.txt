# Each NAME_fuzzer.cc becomes fuzz/NAME in the build folder; scripts/fuzz builds and runs them.
option(FLEETLOC_FUZZ "Define the libFuzzer targets, which need clang and FLEETLOC_SANITIZE" OFF)
if(NOT FLEETLOC_FUZZ)
  return()
endif()

set(fuzzed_libraries basic_formats file_io ros bags logs map_files config_files options
                     server_fleet localizer)
foreach(library IN LISTS fuzzed_libraries)
  target_compile_options(fleetloc_${library} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

add_library(fuzz_harness STATIC harness.cc)
target_link_libraries(fuzz_harness PUBLIC fleetloc::formats)
fleetloc_configure(fuzz_harness)

add_executable(write_fuzz_seeds write_seeds.cc)
target_link_libraries(write_fuzz_seeds PRIVATE fleetloc::bag_writer)
fleetloc_configure(write_fuzz_seeds)
add_custom_target(fuzzers DEPENDS write_fuzz_seeds)

# fleetloc_fuzzer(NAME LIBRARY...)
function(fleetloc_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  fleetloc_configure(${name}_fuzzer)
  target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  set_target_properties(${name}_fuzzer PROPERTIES
                        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

foreach(name amcl_params carmen cloud config image map mcap recording ros1_bag ros_message
                sqlite_bag tum)
  fleetloc_fuzzer(${name} fuzz_harness)
endforeach()
fleetloc_fuzzer(requests fleetloc::server_fleet)
