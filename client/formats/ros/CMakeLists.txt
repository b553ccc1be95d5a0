fleetloc_library(ros DEPS fleetloc::convert fleetloc::file_io PRIVATE_DEPS Eigen3::Eigen)
# For the loop over a cloud's points, which is written to become vector instructions.
target_compile_options(fleetloc_ros PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
