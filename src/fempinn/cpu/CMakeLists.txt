fempinn_module(cpu fempinn_fem fempinn_nn)
target_link_libraries(fempinn_cpu PRIVATE hwy::hwy)
# AVX-512, AVX2 and the portable fallback on x86: every further instruction set costs a compilation of each kernel.
# Arm has NEON alone, since the kernels keep arrays of vectors, which those of SVE cannot be in.
target_compile_definitions(fempinn_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(FEMPINN_SANITIZERS)
  # These checks keep each of the element's thousands of temporaries in memory, and take four times as long to compile.
  set_source_files_properties(element_simd.cpp PROPERTIES COMPILE_OPTIONS
    "-fno-sanitize-address-use-after-scope;-fno-sanitize=null,alignment,pointer-overflow,object-size")
endif()
