#include <fempinn/solve/bound/voxel_bound.hpp>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {
namespace {

/// Stringers cannot go round a pore as paths do. They still did as well on optimised designs at a tenth of this.
constexpr double largest_block_contrast = 1e10;

double least_ratio(const BodyLaw& law) {
  const auto [lambda, mu] = unit_material(law.poisson.empty() ? 0 : std::ranges::min(law.poisson));
  return lambda / mu;
}

BlockBound::Supports held_places(const VoxelMesh& voxels, const Elimination& elimination) {
  BlockBound::Supports places;
  for (Index dof = 0; dof < std::ssize(elimination.free()); ++dof) {
    const std::int32_t place = voxels.node_places[dof / 3];
    if (place >= 0 && elimination.is_held(dof)) places[dof % 3].push_back(place);
  }
  return places;
}

/// The mean over the elements of the largest modulus over their own.
double mean_compliance(std::span<const double> young) {
  double sum = 0, largest = 0;
  for (const double own : young) {
    sum += 1 / own;
    largest = std::max(largest, own);
  }
  return largest * sum / static_cast<double>(young.size());
}

}  // namespace

VoxelBound::VoxelBound(const Body& body, const Elimination& elimination, VoxelBody& voxels, double contrast,
                       int threads)
    : elimination_(elimination), voxels_(voxels) {
  const VoxelCycleOptions& options = voxels.cycle().options();
  const VoxelLayout& layout = voxels.mesh().layout;
  if (options.components == 3 && contrast <= largest_block_contrast && BlockBound::suits(layout)) {
    block_.emplace(layout, options.kind, least_ratio(body.law()), held_places(voxels.mesh(), elimination));
  } else {
    paths_.emplace(body, elimination, threads);
  }
}

/// Forces add up at random along a stringer or a path, and a path in a solid bends as well. The factors were fitted to
/// cubes of two phases.
void VoxelBound::route(std::span<const double> young, bool are_last) {
  const auto length = static_cast<double>(std::ranges::max(voxels_.mesh().layout.shape().voxels));
  if (block_) {
    looseness_ = 1.9 * std::sqrt(length * mean_compliance(young));
    return;
  }
  looseness_ = voxels_.cycle().options().components == 1 ? 4 * std::sqrt(length) : 30 * std::pow(length, 1.5);
  paths_->route(young);
  if (are_last) paths_->finish();
}

double VoxelBound::operator()(const Variable& residual, std::span<const double> young, std::span<double> scratch) {
  if (block_) return (*block_)(residual, voxels_.cycle().mu());
  voxels_.read_nodes(residual, scratch);
  for (std::size_t dof = 0; dof < scratch.size(); ++dof) scratch[dof] *= elimination_.free()[dof];
  return (*paths_)(scratch, young);
}

}  // namespace fempinn::detail
