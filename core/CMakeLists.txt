if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT FLEETLOC_SANITIZE)
  add_compile_options(-O3 -fno-math-errno)
endif()

fleetloc_add_subdirectories(.)
