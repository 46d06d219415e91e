fempinn_module(parametric fempinn_api)
target_link_libraries(fempinn_parametric PRIVATE Eigen3::Eigen)
