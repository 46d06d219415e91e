if(NOT FEMPINN_HAS_CUDA)
  add_library(fempinn_cuda STATIC absent.cpp)
  target_link_libraries(fempinn_cuda PUBLIC fempinn_fem fempinn_nn)
  return()
endif()

find_package(nlohmann_json REQUIRED)
fempinn_module(cuda fempinn_fem fempinn_nn)
set_source_files_properties(absent.cpp PROPERTIES HEADER_FILE_ONLY ON)

file(GLOB entry_points CONFIGURE_DEPENDS *.cu)
target_sources(fempinn_cuda PRIVATE ${entry_points})
set_source_files_properties(${entry_points} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# CMake before 3.25.2 does not know how to ask nvcc for C++20.
set_target_properties(fempinn_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_compile_options(fempinn_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --expt-relaxed-constexpr>)
# A register spill fails the build, except in a file of float64 kernels that need more registers than a thread has.
list(FILTER entry_points EXCLUDE REGEX "_float64\\.cu$")
set_source_files_properties(${entry_points} PROPERTIES COMPILE_OPTIONS -Xptxas=-warn-spills,-Werror)
# The exact division has a branch, which would cut the stencil's step into pieces.
set_property(SOURCE voxels_float32.cu APPEND PROPERTY COMPILE_OPTIONS -prec-div=false)

target_include_directories(fempinn_cuda SYSTEM PRIVATE ${FEMPINN_CUDNN_INCLUDE})
target_link_libraries(fempinn_cuda PRIVATE CUDA::cudart_static nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(FEMPINN_CUDNN_LIBRARY)
  target_compile_definitions(fempinn_cuda PRIVATE FEMPINN_CUDNN_LIBRARY="${FEMPINN_CUDNN_LIBRARY}")
endif()
