fempinn_module(train fempinn_fem fempinn_nn)
