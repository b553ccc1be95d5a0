if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT FLEETLOC_SANITIZE)
  add_compile_options(-O3 -fno-math-errno)
endif()

# Highway 1.0 ties NEON to the crypto extension. Naming it here makes NEON the baseline, also on
# boards that lack the extension; no code uses its instructions.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_compile_options(-march=armv8-a+crypto)
endif()

fleetloc_add_subdirectories(.)
