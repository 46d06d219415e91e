option(FEMPINN_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
add_compile_definitions(FEMPINN_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

add_executable(test_fuzz replay_test.cpp targets.cpp)
target_link_libraries(test_fuzz PRIVATE test_support fempinn_io)
add_test(NAME fuzz COMMAND test_fuzz)

if(NOT FEMPINN_FUZZ)
  return()
endif()

# The parsers and the checks that they call are compiled again here, with coverage and sanitizers. Whatever else they
# need comes from the library, which has to be built file by file so that nothing is defined twice.
set(source ${PROJECT_SOURCE_DIR}/src/fempinn)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
add_library(fuzz_parsers STATIC targets.cpp)
set_target_properties(fuzz_parsers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

function(fuzz_unit name)
  list(TRANSFORM ARGN PREPEND ${source}/)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  target_sources(fuzz_parsers PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${name})
endfunction()
fuzz_unit(deck io/abaqus/*.cpp)
fuzz_unit(gmsh io/gmsh/*.cpp io/model/*.cpp io/vtu/*.cpp)
fuzz_unit(problem io/problem/*.cpp)
fuzz_unit(core core/*.cpp)
fuzz_unit(mesh mesh/*.cpp mesh/*/*.cpp)
fuzz_unit(case case/*.cpp case/*/*.cpp)

# With its assertions, libstdc++ checks the indices that stay within an allocation, which AddressSanitizer cannot.
target_compile_options(fuzz_parsers PUBLIC -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzz_parsers PUBLIC -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzz_parsers PUBLIC fempinn_io pugixml::pugixml tomlplusplus::tomlplusplus ZLIB::ZLIB)

foreach(target deck gmsh vtu problem)
  add_executable(fuzz_${target} libfuzzer.cpp)
  target_compile_definitions(fuzz_${target} PRIVATE FEMPINN_FUZZ_TARGET=${target})
  target_link_libraries(fuzz_${target} PRIVATE fuzz_parsers)
endforeach()
