fempinn_module(autodiff fempinn_core)
