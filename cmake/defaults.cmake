# How the library is compiled where no preset says so. None of this reaches a project that includes it.

# The kernels are tuned at -O2, and are useless without optimisation.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
get_property(several_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT CMAKE_BUILD_TYPE AND NOT several_configurations)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O2>)
  add_compile_definitions(NDEBUG)
endif()

if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
