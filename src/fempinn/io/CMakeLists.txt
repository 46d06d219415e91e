fempinn_module(io fempinn_train HDF5::HDF5)
