find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fempinn ${sources})
target_link_libraries(fempinn PRIVATE fempinn_internal CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(fempinn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Nothing here is hot, and CLI11 takes long to optimise.
target_compile_options(fempinn PRIVATE -O0)
