fempinn_module(api fempinn_check fempinn_cuda fempinn_io)
target_compile_definitions(fempinn_api PRIVATE FEMPINN_VERSION="${PROJECT_VERSION}")
