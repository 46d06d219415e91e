fempinn_module(solve fempinn_case)
