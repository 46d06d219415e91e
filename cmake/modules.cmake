# What every target shares, and the function that makes one library of a folder.

add_library(fempinn_options INTERFACE)
target_compile_features(fempinn_options INTERFACE cxx_std_20)
target_include_directories(fempinn_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_options(fempinn_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -fno-math-errno>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${FEMPINN_WERROR}>>:-Werror>)
if(FEMPINN_SANITIZERS)
  target_compile_options(fempinn_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${FEMPINN_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer>)
  target_link_options(fempinn_options INTERFACE -fsanitize=${FEMPINN_SANITIZERS})
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# fempinn_module(NAME dependency...) builds fempinn_NAME from every .cpp under the current folder.
function(fempinn_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(fempinn_${name} STATIC ${sources})
  target_link_libraries(fempinn_${name} PUBLIC fempinn_options ${ARGN})
  # Highway includes a *_simd.cpp again for each instruction set, so it has to be a translation unit of its own.
  list(FILTER sources INCLUDE REGEX "_simd\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
