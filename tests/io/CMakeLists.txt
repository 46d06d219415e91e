fempinn_test(io fempinn_api HDF5::HDF5)
