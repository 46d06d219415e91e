fempinn_module(case fempinn_physics fempinn_nn)
