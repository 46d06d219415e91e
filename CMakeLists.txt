cmake_minimum_required(VERSION 3.22)
project(fempinn VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Neural networks trained on the finite-element equations of a solid mesh")

# As a part of another project, only the library is built.
if(PROJECT_IS_TOP_LEVEL)
  find_package(Catch2 QUIET)
endif()
include(CMakeDependentOption)
option(FEMPINN_COMMAND "Build the fempinn command" ${PROJECT_IS_TOP_LEVEL})
option(FEMPINN_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(FEMPINN_TESTS "Build the tests" ON "PROJECT_IS_TOP_LEVEL;FEMPINN_COMMAND;Catch2_FOUND" OFF)
option(FEMPINN_PYTHON_MODULE "Build the Python package, with a Python that has nanobind" OFF)
option(FEMPINN_CUDA "Build the CUDA back end where the toolkit and cuDNN are found" ON)
option(FEMPINN_WERROR "Treat compiler warnings as errors" OFF)
set(FEMPINN_SANITIZERS "" CACHE STRING "The value of -fsanitize=, or nothing")

include(cmake/defaults.cmake)
include(cmake/modules.cmake)
include(cmake/cuda.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # fmt/core.h then keeps fmt::format. In earlier versions it compiles much faster than fmt/format.h.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
  # Before version 10 a format string gives its text only by the conversion that these versions deprecate.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)
endif()
find_package(hwy REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(Eigen3 REQUIRED NO_MODULE)

set(modules core autodiff mesh linalg fem physics nn cpu cuda case voxel solve train surrogates io check api
  parametric homogenize host)
foreach(module ${modules})
  add_subdirectory(src/fempinn/${module})
endforeach()
fempinn_gather(${modules})

if(FEMPINN_COMMAND)
  add_subdirectory(src/cli)
endif()
if(FEMPINN_PYTHON_MODULE)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(FEMPINN_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(FEMPINN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
