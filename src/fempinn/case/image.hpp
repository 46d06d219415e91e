#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn {

/// A box of voxels, each of which has a label or a grey value. It takes two bytes a voxel.
struct Image {
  using Counts = std::array<Index, 3>;
  using Spacing = std::array<double, 3>;

  Counts shape{};  ///< The shape and the spacing are along x, y and z.
  Spacing spacing{1, 1, 1};
  std::vector<double> values;         ///< The distinct values, at most 65,536, in ascending order.
  std::vector<std::uint16_t> labels;  ///< [z, y, x]: each voxel's place in `values`.

  /// `fill` gives the next voxels, in as many pieces as are asked for. Refusals start with `name`.
  static Image read(const std::string& name, const Counts& shape, const Spacing& spacing,
                    const std::function<void(Index first, std::span<double> voxels)>& fill);

  /// Makes an image of an array [z, y, x] of any type of number.
  template <class Value>
  static Image of(std::span<const Value> voxels, const Counts& shape, const Spacing& spacing = {1, 1, 1}) {
    check_size(shape, std::ssize(voxels));
    return read("the image", shape, spacing, [&](Index first, std::span<double> piece) {
      for (std::size_t k = 0; k < piece.size(); ++k) piece[k] = static_cast<double>(voxels[first + k]);
    });
  }

 private:
  static void check_size(const Counts& shape, Index size);
};

namespace detail {

/// Refuses a shape that has no voxel or too many, and a spacing that is no length. It returns the number of voxels.
Index check_image_box(const std::string& name, const Image::Counts& shape, const Image::Spacing& spacing = {1, 1, 1});
/// Refuses an image whose members disagree.
void validate(const Image& image, const std::string& name);

}  // namespace detail
}  // namespace fempinn
