cmake_minimum_required(VERSION 3.22)
project(fempinn VERSION 0.1.0 LANGUAGES C CXX)

option(FEMPINN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FEMPINN_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FEMPINN_CUDA "Build the CUDA back end where the toolkit and cuDNN are found" ON)
option(FEMPINN_WERROR "Treat compiler warnings as errors" OFF)
set(FEMPINN_SANITIZERS "" CACHE STRING "The value of -fsanitize=, or nothing")

include(cmake/modules.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

foreach(module core autodiff fem nn cpu cuda train io check api)
  add_subdirectory(src/fempinn/${module})
endforeach()
add_subdirectory(src/cli)

if(FEMPINN_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(FEMPINN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
