fleetloc_library(base DEPS absl::function_ref absl::inlined_vector absl::status absl::statusor absl::str_format
                           absl::strings hwy::hwy)
# SSSE3 is too rare to be worth building, and the kernels keep vectors in structs, which SVE forbids.
target_compile_definitions(fleetloc_base PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
