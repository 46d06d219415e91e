#include <fempinn/voxel/scaled_cell.hpp>

#include <algorithm>

#include <fempinn/fem/isotropic.hpp>

namespace fempinn::detail {

ScaledCell::ScaledCell(const VoxelCell& cell)
    : source(cell),
      shape{cell.image.shape, cell.image.spacing, true},
      modulus(std::ranges::max(cell.materials.moduli)),
      length(std::ranges::min(shape.spacing)),
      counts(cell.image.values.size()) {
  for (double& spacing : shape.spacing) spacing /= length;
  for (const std::uint16_t label : cell.image.labels) ++counts[label];
  const auto first_solid = std::ranges::max_element(cell.materials.moduli) - cell.materials.moduli.begin();
  for (Index label = 0; label < std::ssize(counts); ++label) {
    const double own = cell.materials.moduli[label] / modulus;
    const auto [unit_lambda, unit_mu] = unit_material(cell.materials.poisson[own > 0 ? label : first_solid]);
    mu.push_back(components() == 1 ? own : own * unit_mu);
    ratio.push_back(components() == 1 ? 0 : unit_lambda / unit_mu);
    has_voids = has_voids || own == 0;
    if (own > 0) softest = std::min(softest, mu.back());
    stiffest = std::max(stiffest, (std::abs(ratio.back()) + 1) * mu.back());
    is_auxetic = is_auxetic || ratio.back() < 0;
    has_ratios = has_ratios || ratio.back() != ratio[0];
  }
}

std::array<double, 9> ScaledCell::gradient_of(int load) const {
  std::array<double, 9> gradient{};
  gradient[3 * (first_axes[load] % components()) + second_axes[load]] += 0.5;
  gradient[3 * (second_axes[load] % components()) + first_axes[load]] += 0.5;
  return gradient;
}

VoxelLayout ScaledCell::layout() const {
  VoxelLayout::Builder solid(shape);
  const std::uint16_t* label = source.image.labels.data();
  for (Index z = 0; z < shape.voxels[2]; ++z) {
    for (Index y = 0; y < shape.voxels[1]; ++y) {
      for (Index x = 0; x < shape.voxels[0]; ++x) {
        if (mu[*label++] > 0) solid.add(x, y, z);
      }
    }
  }
  return VoxelLayout(std::move(solid));
}

}  // namespace fempinn::detail
