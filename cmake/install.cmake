# The installed tree, which may be moved, and the Debian package of it.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The headers at the top of src/fempinn, and all that they include.
file(GLOB pending CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
  src/fempinn/*.h src/fempinn/*.hpp src/fempinn/*.f90)
set(public_headers "")
while(pending)
  list(POP_BACK pending header)
  if(header IN_LIST public_headers)
    continue()
  endif()
  list(APPEND public_headers ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
  file(STRINGS src/${header} includes REGEX "^#include <fempinn/")
  list(TRANSFORM includes REPLACE "^#include <([^>]+)>.*" "\\1")
  list(APPEND pending ${includes})
endwhile()

# Libraries outside the system's folders, as in a conda environment, are found where they were at the build.
set_target_properties(fempinn_library PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS fempinn_library EXPORT fempinn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(FEMPINN_COMMAND)
  file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(fempinn PROPERTIES INSTALL_RPATH $ORIGIN/${libraries} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS fempinn)
endif()

# Every dependency is private, so the exported target is the whole of the package's configuration.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fempinn)
install(EXPORT fempinn NAMESPACE fempinn:: FILE fempinn-targets.cmake DESTINATION ${package_folder})
file(CONFIGURE OUTPUT fempinn-config.cmake CONTENT [[include(${CMAKE_CURRENT_LIST_DIR}/fempinn-targets.cmake)
]] @ONLY)
write_basic_package_version_file(fempinn-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fempinn-config.cmake ${PROJECT_BINARY_DIR}/fempinn-config-version.cmake
  DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md TYPE DOC)
  install(DIRECTORY docs TYPE DOC)

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The fempinn contributors")
  set(CPACK_PACKAGE_DESCRIPTION "The fempinn command, and the library with its headers and CMake package.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
