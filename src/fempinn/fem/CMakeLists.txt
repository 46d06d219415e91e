fempinn_module(fem fempinn_autodiff)
