fempinn_module(api fempinn_check fempinn_cuda fempinn_io)
add_library(fempinn::fempinn ALIAS fempinn_api)
