#pragma once

#include <filesystem>
#include <optional>

#include <fempinn/case/image.hpp>

namespace fempinn::detail {

/// What a problem file says of how its images are stored.
struct ImageLayout {
  std::string dataset;  ///< The array's name in an HDF5 or .vti file. It may be empty if there is only one.
  std::optional<Image::Counts> shape;
  std::string type;  ///< A raw file's type of number, as NumPy names it: "uint8", or ">u2" for big-endian.
  std::optional<Image::Spacing> spacing;
};

/// The format goes by the file's extension. With a `type`, a file of any other extension is raw.
Image read_image(const std::filesystem::path& path, const ImageLayout& layout);

/// The readers of the formats. Each takes the layout's spacing over the file's.
Image read_raw_image(const std::filesystem::path& path, const ImageLayout& layout);
Image read_npy_image(const std::filesystem::path& path, const ImageLayout& layout);
Image read_tiff_image(const std::filesystem::path& path, const ImageLayout& layout);
Image read_nifti_image(const std::filesystem::path& path, const ImageLayout& layout);

/// The counts along x, y and z of an array [z, y, x] or [y, x].
Image::Counts counts_of_array(std::span<const Index> extents, const std::string& name);

}  // namespace fempinn::detail
