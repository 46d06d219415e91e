find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fempinn ${sources})
target_link_libraries(fempinn PRIVATE fempinn_internal CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(fempinn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Nothing here is hot, and CLI11 takes long to optimise.
target_compile_options(fempinn PRIVATE -O0)

# Only the command speaks MPI: a simulation code that links the library brings its own.
option(FEMPINN_MPI "Let the command run on several ranks, where MPI is found" ON)
if(FEMPINN_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(FEMPINN_MPI AND MPI_C_FOUND)
  target_link_libraries(fempinn PRIVATE MPI::MPI_C)
  target_compile_definitions(fempinn PRIVATE FEMPINN_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
else()
  set_source_files_properties(mpi_cluster.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
