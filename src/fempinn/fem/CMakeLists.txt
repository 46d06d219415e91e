fempinn_module(fem fempinn_mesh fempinn_linalg)
target_link_libraries(fempinn_fem PRIVATE Eigen3::Eigen)
