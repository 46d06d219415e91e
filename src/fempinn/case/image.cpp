#include <fempinn/case/image.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>

namespace fempinn {

Index detail::check_image_box(const std::string& name, const Image::Counts& shape, const Image::Spacing& spacing) {
  const auto [x, y, z] = shape;
  if (std::ranges::min(shape) < 1 ||
      static_cast<double>(x) * static_cast<double>(y) * static_cast<double>(z) > limits::voxels) {
    refuse("{} has {} x {} x {} voxels, but must have from 1 to {}", name, x, y, z, limits::voxels);
  }
  const auto [least, largest] = std::ranges::minmax(spacing);
  if (!std::ranges::all_of(spacing, [](double length) { return std::isnormal(length) && length > 0; }) ||
      largest > limits::voxel_aspect * least) {
    refuse("{} has the spacing {}, {}, {}, but that must be positive lengths within a factor of {}", name, spacing[0],
           spacing[1], spacing[2], limits::voxel_aspect);
  }
  return x * y * z;
}

void detail::validate(const Image& image, const std::string& name) {
  if (check_image_box(name, image.shape, image.spacing) != std::ssize(image.labels) ||
      std::ranges::max(image.labels) >= image.values.size() ||
      std::ranges::adjacent_find(image.values, std::not_fn(std::less())) != image.values.end()) {
    refuse("{} needs a label for each voxel, which is a place among values in ascending order", name);
  }
}

void Image::check_size(const Counts& shape, Index size) {
  if (detail::check_image_box("the image", shape) != size) {
    detail::refuse("the image has {} values, but {} x {} x {} voxels", size, shape[0], shape[1], shape[2]);
  }
}

/// `fill` is asked for one plane of voxels at a time.
Image Image::read(const std::string& name, const Counts& shape, const Spacing& spacing,
                  const std::function<void(Index, std::span<double>)>& fill) {
  const Index count = detail::check_image_box(name, shape, spacing), plane = shape[0] * shape[1];
  detail::require_memory(2.0 * static_cast<double>(count) + 8.0 * static_cast<double>(plane), name);
  Image image{shape, spacing};
  image.labels.reserve(count);
  std::map<double, std::uint16_t> met;
  std::vector<std::int32_t> of_whole_number(detail::limits::voxel_values, -1);
  const auto label_of = [&](double value) {
    if (!std::isfinite(value)) {
      const Index k = std::ssize(image.labels);
      detail::refuse("{}: the voxel at x = {}, y = {}, z = {} is {}", name, k % shape[0], k % plane / shape[0],
                     k / plane, value);
    }
    const std::uint16_t label = met.try_emplace(value + 0, static_cast<std::uint16_t>(met.size())).first->second;
    if (met.size() <= detail::limits::voxel_values) return label;
    detail::refuse("{} has more than {} different values; round them to fewer", name, detail::limits::voxel_values);
  };
  std::vector<double> piece(plane);
  for (Index first = 0; first < count; first += plane) {
    fill(first, piece);
    for (const double value : piece) {
      const auto whole = static_cast<std::uint16_t>(value >= 0 && value < detail::limits::voxel_values ? value : 0);
      if (whole == value && of_whole_number[whole] < 0) of_whole_number[whole] = label_of(value);
      image.labels.push_back(whole == value ? of_whole_number[whole] : label_of(value));
    }
  }
  std::vector<std::uint16_t> ranks(met.size());
  for (const auto& [value, label] : met) {
    ranks[label] = static_cast<std::uint16_t>(image.values.size());
    image.values.push_back(value);
  }
  for (std::uint16_t& label : image.labels) label = ranks[label];
  return image;
}

}  // namespace fempinn
