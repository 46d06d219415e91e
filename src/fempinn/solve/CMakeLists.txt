fempinn_module(solve fempinn_voxel)
