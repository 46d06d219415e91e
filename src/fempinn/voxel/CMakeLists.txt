fempinn_module(voxel fempinn_case)
target_link_libraries(fempinn_voxel PRIVATE Eigen3::Eigen)
