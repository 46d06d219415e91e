if(FEMPINN_PYTHON AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${FEMPINN_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITEARCH}/nanobind/cmake)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A summary in Python is the command's JSON.
set(summary ${PROJECT_SOURCE_DIR}/src/cli/summary_json.cpp)
set_source_files_properties(${summary} PROPERTIES COMPILE_OPTIONS -O0)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(fempinn_python NB_DOMAIN fempinn NB_SUPPRESS_WARNINGS ${sources} ${summary})
target_link_libraries(fempinn_python PRIVATE fempinn_internal nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
target_link_options(fempinn_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# With this folder's place in the build on PYTHONPATH, the package can be imported without installing it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/fempinn)
set_target_properties(fempinn_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS fempinn/*.py fempinn/*.pyi fempinn/py.typed)
foreach(file ${files} ${CMAKE_CURRENT_SOURCE_DIR}/fempinn/tape ${CMAKE_CURRENT_SOURCE_DIR}/fempinn/torch)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fempinn_command.py ${CMAKE_CURRENT_BINARY_DIR}/fempinn_command.py SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)

# A wheel has the command and the library inside the package. It can hold no links, so the library has one name.
if(SKBUILD)
  set_target_properties(fempinn_library PROPERTIES VERSION 1 INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(fempinn PROPERTIES INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(fempinn_python PROPERTIES INSTALL_RPATH $ORIGIN/lib INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS fempinn_python DESTINATION fempinn)
  install(TARGETS fempinn DESTINATION fempinn/bin)
  install(TARGETS fempinn_library LIBRARY DESTINATION fempinn/lib NAMELINK_SKIP)
  install(FILES ../src/fempinn/fempinn.h ../src/fempinn/fempinn.f90 DESTINATION fempinn/include/fempinn)
  install(FILES fempinn_command.py DESTINATION .)
endif()
