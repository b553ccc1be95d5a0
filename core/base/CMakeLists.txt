fleetloc_library(base DEPS absl::function_ref absl::status absl::statusor absl::str_format
                           absl::strings hwy::hwy)
# Processors without SSE4 use the scalar kernels; a further set for them is not worth building.
target_compile_definitions(fleetloc_base PUBLIC HWY_DISABLED_TARGETS=HWY_SSSE3)
