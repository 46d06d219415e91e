fempinn_module(homogenize fempinn_api fempinn_voxel)
target_link_libraries(fempinn_homogenize PRIVATE Eigen3::Eigen)
