fempinn_module(fem fempinn_mesh fempinn_linalg)
