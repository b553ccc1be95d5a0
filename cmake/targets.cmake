# One target for each folder, made of the folder's own .cc files. What a folder may include is
# what it names in DEPS, which keeps dependencies going one way.

# Adds each folder below `parent` that has a CMakeLists.txt.
function(fleetloc_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

function(fleetloc_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${FLEETLOC_WERROR})
endfunction()

function(fleetloc_add_folder_sources target)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  target_sources(${target} PRIVATE ${sources})
  # Highway compiles a kernel's file once for each instruction set, by including it again.
  list(FILTER sources INCLUDE REGEX "_kernels?\\.cc$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(FLEETLOC_SANITIZE)
    # GCC fuses multiply and add only from -O2 on. Without that, a seed would give another run.
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O2)
  endif()
  fleetloc_configure(${target})
endfunction()

# fleetloc_library(NAME [DEPS ...] [PRIVATE_DEPS ...]) makes fleetloc::NAME.
function(fleetloc_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPS;PRIVATE_DEPS")
  add_library(fleetloc_${name} STATIC)
  add_library(fleetloc::${name} ALIAS fleetloc_${name})
  fleetloc_add_folder_sources(fleetloc_${name})
  target_link_libraries(fleetloc_${name} PUBLIC ${ARG_DEPS} PRIVATE ${ARG_PRIVATE_DEPS})
endfunction()

# fleetloc_program(NAME DEPS ...) makes build/NAME from the folder's main.cc.
function(fleetloc_program name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPS")
  add_executable(${name} main.cc)
  fleetloc_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARG_DEPS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# fleetloc_test(NAME DEPS ...) makes build/tests/NAME_test and registers its cases with CTest.
function(fleetloc_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "DEPS")
  add_executable(${name}_test)
  fleetloc_add_folder_sources(${name}_test)
  # Optimizing GoogleTest's macros takes far longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_DEPS} GTest::gmock_main)
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
endfunction()
