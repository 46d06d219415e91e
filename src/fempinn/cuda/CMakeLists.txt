fempinn_module(cuda fempinn_fem fempinn_nn)
