fempinn_module(mesh fempinn_core)
target_link_libraries(fempinn_mesh PRIVATE Eigen3::Eigen)
