// Turns the images of a problem file into voxel materials or a case.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/problem/image_table.hpp>

namespace fempinn::detail {

/// The materials of an image's values. There are none unless all are isotropic and linear, and go by the value alone.
std::optional<VoxelMaterials> materials_by_value(const TomlValue& file, const std::filesystem::path& path,
                                                 const ImageFamily& family, const Image& image);

/// A case on a mesh of the solid voxels, with a sample for each image, or for `only` one.
Case case_of_images(const TomlValue& file, const std::filesystem::path& path, const ImageFamily& family,
                    std::optional<Index> only = {});

}  // namespace fempinn::detail
