find_package(liblzf REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
fempinn_module(io fempinn_train)
target_link_libraries(fempinn_io PRIVATE HDF5::HDF5 liblzf::liblzf pugixml::pugixml
  tomlplusplus::tomlplusplus ZLIB::ZLIB TIFF::TIFF)

# conda-forge does not have this library, and Debian's configuration for it names programs of another package.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
find_library(NIFTI_ZNZ_LIBRARY znz)
if(NIFTI_INCLUDE_DIR AND NIFTI_LIBRARY AND NIFTI_ZNZ_LIBRARY)
  target_compile_definitions(fempinn_io PRIVATE FEMPINN_HAS_NIFTI)
  target_include_directories(fempinn_io SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
  target_link_libraries(fempinn_io PRIVATE ${NIFTI_LIBRARY} ${NIFTI_ZNZ_LIBRARY})
endif()
