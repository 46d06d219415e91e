cmake_minimum_required(VERSION 3.22)
project(fempinn VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Neural networks trained on the finite-element equations of a hexahedral mesh")

# As a part of another project, only the library is built.
if(PROJECT_IS_TOP_LEVEL)
  find_package(Catch2 QUIET)
endif()
include(CMakeDependentOption)
option(FEMPINN_COMMAND "Build the fempinn command" ${PROJECT_IS_TOP_LEVEL})
option(FEMPINN_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(FEMPINN_TESTS "Build the tests" ON "PROJECT_IS_TOP_LEVEL;FEMPINN_COMMAND;Catch2_FOUND" OFF)
option(FEMPINN_CUDA "Build the CUDA back end where the toolkit and cuDNN are found" ON)
option(FEMPINN_WERROR "Treat compiler warnings as errors" OFF)
set(FEMPINN_SANITIZERS "" CACHE STRING "The value of -fsanitize=, or nothing")

include(cmake/defaults.cmake)
include(cmake/modules.cmake)
include(cmake/cuda.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

set(modules core autodiff fem nn cpu cuda train io check api)
foreach(module ${modules})
  add_subdirectory(src/fempinn/${module})
endforeach()
fempinn_gather(${modules})

if(FEMPINN_COMMAND)
  add_subdirectory(src/cli)
endif()
include(cmake/install.cmake)

if(FEMPINN_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(FEMPINN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
