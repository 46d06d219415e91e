# The suite runs the CUDA back end on the stand-in, whose checks of memory need g++ and cannot share a program with
# AddressSanitizer.
if(NOT FEMPINN_HAS_CUDA OR NOT FEMPINN_CUDNN_LIBRARY OR FEMPINN_SANITIZERS OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

# The kernels, from the host compiler. Each of their loads and stores calls stand_in/memory.cpp, and one that is not
# aligned as a GPU needs it to be is a trap.
file(GLOB entry_points CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/fempinn/cuda/*.cu)
set_source_files_properties(${entry_points} PROPERTIES LANGUAGE CXX)
add_library(stand_in_kernels OBJECT ${entry_points})
set_target_properties(stand_in_kernels PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(stand_in_kernels BEFORE PRIVATE stand_in/include stand_in)
target_compile_options(stand_in_kernels PRIVATE -O1 -Wno-unknown-pragmas -fsanitize=kernel-address,alignment
  -fsanitize-undefined-trap-on-error --param=asan-instrumentation-with-call-threshold=0)
target_link_libraries(stand_in_kernels PRIVATE fempinn_options)

file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(stand_in OBJECT ${sources})
target_compile_options(stand_in PRIVATE -O1)
target_include_directories(stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${FEMPINN_CUDNN_INCLUDE})
target_link_libraries(stand_in PRIVATE fempinn_options)

# Objects come before libraries, so the linker never looks for the real runtime or the real kernels.
fempinn_test(cuda stand_in stand_in_kernels fempinn_api)
