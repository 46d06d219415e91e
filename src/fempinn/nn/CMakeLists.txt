fempinn_module(nn fempinn_autodiff)
