# Looks for the CUDA Toolkit and cuDNN, and sets FEMPINN_HAS_CUDA. Without them the rest builds all the same.

set(FEMPINN_HAS_CUDA OFF)
if(NOT FEMPINN_CUDA)
  return()
endif()

find_package(CUDAToolkit 12.4 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "fempinn: building without CUDA, since no CUDA Toolkit of version 12.4 or later was found")
  return()
endif()

# Only cuDNN's headers are needed to build. The library is loaded when a GPU is first used.
find_path(FEMPINN_CUDNN_INCLUDE cudnn_graph.h
  HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(FEMPINN_CUDNN_LIBRARY libcudnn.so.9
  HINTS ${FEMPINN_CUDNN_INCLUDE}/.. ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
if(NOT FEMPINN_CUDNN_INCLUDE)
  message(STATUS "fempinn: building without CUDA, since cuDNN 9 was not found (CUDNN_ROOT names its folder)")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # The PTX of 8.0 serves every later GPU that is not listed.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80 89-real 90-real)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 120-real)
  endif()
endif()
enable_language(CUDA)
set(FEMPINN_HAS_CUDA ON)
