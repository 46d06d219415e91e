# What every target shares, and the functions that make a library of each folder and one of them all.

add_library(fempinn_options INTERFACE)
target_compile_features(fempinn_options INTERFACE cxx_std_20)
target_include_directories(fempinn_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_options(fempinn_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -fno-math-errno>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FEMPINN_WERROR}>>:-Werror>)
# GCC copies a struct of SIMD vectors sixteen bytes at a time, and reading a vector back then stalls. Without these
# options the kernels of distorted hexahedra take 1.4 times as long.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12
   AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(fempinn_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-mmove-max=512 -mstore-max=512>)
endif()
if(FEMPINN_SANITIZERS)
  target_compile_options(fempinn_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${FEMPINN_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer>)
  target_compile_definitions(fempinn_options INTERFACE FEMPINN_SANITIZED)
  target_link_options(fempinn_options INTERFACE -fsanitize=${FEMPINN_SANITIZERS})
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# fempinn_module(NAME dependency...) builds fempinn_NAME from every .cpp under the current folder.
function(fempinn_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(fempinn_${name} STATIC ${sources})
  target_link_libraries(fempinn_${name} PUBLIC fempinn_options ${ARGN})
  # Sanitized code is slow to optimise, and the tests spend their time in these few modules.
  set(busy_modules "core|autodiff|mesh|linalg|fem|solve|cpu")
  if(NOT FEMPINN_SANITIZERS STREQUAL thread)
    string(APPEND busy_modules "|parametric")
  endif()
  if(FEMPINN_SANITIZERS AND NOT name MATCHES "^(${busy_modules})$")
    target_compile_options(fempinn_${name} PRIVATE -O0)
  endif()
  # Highway includes a *_simd.cpp again for each instruction set, so it has to be a translation unit of its own.
  list(FILTER sources INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# fempinn_gather(NAME...) makes fempinn::fempinn of these modules. It hands on its headers and C++20, and nothing else.
function(fempinn_gather)
  list(TRANSFORM ARGN PREPEND fempinn_ OUTPUT_VARIABLE modules)
  list(TRANSFORM modules REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(fempinn_library SHARED ${objects})
  add_library(fempinn::fempinn ALIAS fempinn_library)
  set_target_properties(fempinn_library PROPERTIES
    OUTPUT_NAME fempinn EXPORT_NAME fempinn LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None
    VERSION 1.${PROJECT_VERSION} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  # CMake refuses a feature of C++ in a parent project that has only C or Fortran.
  target_compile_features(fempinn_library INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  target_include_directories(fempinn_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  target_link_libraries(fempinn_library PRIVATE ${modules})
  # Calls within the library are direct, and its copy of the CUDA runtime stays apart from the caller's.
  target_link_options(fempinn_library PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL)

  # The soname is that of the C interface, which keeps its binary form. The C++ symbols carry the release as their
  # version, so the loader refuses a C++ program that was linked with another. Nothing else is exported.
  set(exports ${PROJECT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} @ONLY CONTENT [[
FEMPINN_C_1 { global: fempinn_*; };
FEMPINN_@PROJECT_VERSION_MAJOR@.@PROJECT_VERSION_MINOR@ { global: _Z*7fempinn*; local: *; };
]])
  target_link_options(fempinn_library PRIVATE LINKER:--version-script=${exports})

  # For this project's own programs.
  add_library(fempinn_internal INTERFACE)
  target_link_libraries(fempinn_internal INTERFACE fempinn_library fempinn_options fmt::fmt)
endfunction()
