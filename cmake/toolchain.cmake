# Compiler and linker settings for the whole tree.

# The cross compilers that are packaged lag a release behind.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16
   AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "fleetloc needs GCC 16 or later; this is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
# No file is a module, and looking for them would preprocess each one twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The installed libraries also go into shared objects, such as ROS 2 components.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
# Debian's Abseil includes <ciso646>, which has a #warning since GCC 15.
add_compile_options(-Wno-cpp)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# -O3 pays only in core/, which asks for it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Parsing gRPC's headers takes most of a file's compile time, so a folder's files are compiled
# together. Names in their anonymous namespaces must therefore differ.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each folder's files together")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
# Keeps the checkout's place out of the binaries, and so out of ccache's keys.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)

if(FLEETLOC_SANITIZE)
  add_compile_options(-fsanitize=${FLEETLOC_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${FLEETLOC_SANITIZE})
endif()
