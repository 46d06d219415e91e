find_package(liblzf REQUIRED)
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

fempinn_module(io fempinn_train)
target_link_libraries(fempinn_io PRIVATE HDF5::HDF5 liblzf::liblzf pugixml::pugixml
  tomlplusplus::tomlplusplus ZLIB::ZLIB)
