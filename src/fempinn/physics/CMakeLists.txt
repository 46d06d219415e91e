fempinn_module(physics fempinn_fem)
