# Tests spend their time in the library, so they are compiled for a quick build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_link_libraries(test_support PUBLIC fempinn_options Catch2::Catch2)
if(FEMPINN_SANITIZERS)
  # It holds only Catch2 itself.
  set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_compile_definitions(test_support PUBLIC FEMPINN_CATCH2_V3)
endif()

# ThreadSanitizer can find nothing in a case that runs on one thread.
if(FEMPINN_SANITIZERS STREQUAL thread)
  set(chosen_tests "[threads]")
endif()

# fempinn_test(NAME library...) builds test_NAME from the .cpp files in the current folder.
function(fempinn_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_support ${ARGN} fmt::fmt)
  add_test(NAME ${name} COMMAND test_${name} ${chosen_tests})
endfunction()

find_program(FEMPINN_PYTHON python PATHS ${PROJECT_SOURCE_DIR}/build/venv/bin NO_DEFAULT_PATH
  DOC "A Python that has the packages of tests/requirements.txt")
if(NOT FEMPINN_PYTHON)
  message(STATUS "FEMPINN_PYTHON is not set, so the tests that are written in Python are left out")
endif()

# fempinn_pytest(NAME argument...) runs pytest in the current folder. The tests count on the CPU, so they see no GPU.
function(fempinn_pytest name)
  if(NOT FEMPINN_PYTHON)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${FEMPINN_PYTHON} -B -m pytest -q -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST ${name} PROPERTY ENVIRONMENT FEMPINN=$<TARGET_FILE:fempinn> CC=${CMAKE_C_COMPILER}
    CXX=${CMAKE_CXX_COMPILER} PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/support
    CUDA_VISIBLE_DEVICES=)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(TARGET verification)
  add_test(NAME verification COMMAND verification)
endif()
if(TARGET mooney_rivlin)
  add_test(NAME mooney_rivlin COMMAND mooney_rivlin --device cpu)
  add_test(NAME periodic_heat COMMAND periodic_heat --cells 2 --device cpu)
endif()
