#pragma once

#include <fempinn/case/voxel_cell.hpp>
#include <fempinn/io/image/image_file.hpp>
#include <fempinn/io/model/grouped_mesh.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// The images of a problem, each of which is a sample. Those in files are read when they are asked for.
class ImageFamily {
 public:
  /// The problem's `file` needs no [image] if images are `given`.
  ImageFamily(const TomlValue& file, const std::filesystem::path& problem, std::vector<Image> given = {});

  Index size() const { return is_stack_ ? 1 : std::ssize(files_) + std::ssize(given_); }
  Image read(Index sample) const;
  std::string name(Index sample) const { return files_.empty() ? fmt::format("image {}", sample) : files_[sample]; }
  const std::vector<std::string>& files() const { return files_; }
  bool is_void(double value) const;

  /// A hexahedron for each voxel that is not void in every image. `images` gets each one's labels by element.
  GroupedMesh mesh(std::span<const Index> samples, std::vector<Image>& images) const;

 private:
  void add_files(const TomlValue& pattern, const std::filesystem::path& folder);
  Image stacked() const;
  /// Refuses a material whose region names a value that is void.
  void check_regions(const TomlValue& materials) const;

  std::vector<std::string> files_;
  bool is_stack_ = false;           ///< Whether the files are the layers of one image.
  std::string flat_spacing_place_;  ///< Empty unless the spacing is given along x and y alone.
  std::vector<Image> given_;
  ImageLayout layout_;
  std::vector<std::array<double, 2>> voids_;
};

/// The least and the largest voxel value that a number, or a table { values = [low, high] }, stands for.
std::array<double, 2> value_range(const TomlValue& item);

}  // namespace fempinn::detail
