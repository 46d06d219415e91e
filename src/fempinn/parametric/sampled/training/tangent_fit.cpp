#include <fempinn/parametric/sampled/training/tangent_fit.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/parametric/sampled/projected_stiffness.hpp>
#include <fempinn/parametric/sampled/training/interpolants.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

constexpr Index most_fitted_states = 200, usual_regions = 4;
/// There are at least so many states for each coefficient.
constexpr double states_per_coefficient = 2.5;

/// Elements whose moduli [E, states] vary alike share a region. If that gives too few, the largest are cut in two.
std::vector<std::int32_t> regions_of(const Mesh& mesh, const DenseMatrix& young, Index least, Index most) {
  const DenseMatrix patterns = young.rowwise().normalized();
  const std::vector<Index> typical = pivot_rows(young.colwise().normalized(), 0.03, most);
  const DenseMatrix likeness = patterns * DenseMatrix(patterns(typical, Eigen::all)).transpose();
  std::vector<std::vector<Index>> lists(typical.size());
  for (Index element = 0; element < young.rows(); ++element) {
    Index nearest = 0;
    likeness.row(element).maxCoeff(&nearest);
    lists[nearest].push_back(element);
  }
  std::erase(lists, std::vector<Index>());
  while (std::ssize(lists) < std::min(least, young.rows())) {
    std::vector<Index>& largest = *std::ranges::max_element(lists, {}, &std::vector<Index>::size);
    Bounds box;
    for (const Index element : largest) box.include(centroid(mesh, element).values);
    int axis = 0;
    while (axis < 2 && box.high[axis] - box.low[axis] < box.extent()) ++axis;
    std::ranges::stable_sort(largest, {}, [&](Index element) { return centroid(mesh, element)[axis]; });
    std::vector<Index> half(largest.begin() + std::ssize(largest) / 2, largest.end());
    largest.resize(largest.size() / 2);
    lists.push_back(std::move(half));
  }
  std::vector<std::int32_t> regions(young.rows());
  for (std::int32_t region = 0; region < std::ssize(lists); ++region) {
    for (const Index element : lists[region]) regions[element] = region;
  }
  return regions;
}

/// [n, n]: the integral of grad u : grad v between the modes, over one region and by the elements' centres.
DenseMatrix gradient_products(const Submesh& part, const SampledBasis& basis, Index region) {
  DenseMatrix products = DenseMatrix::Zero(basis.size(), basis.size()), gradient(basis.size(), 9);
  for (Index element = 0; element < std::ssize(basis.regions); ++element) {
    if (basis.regions[element] != region) continue;
    const ElementNodes nodes(part.shaped(), element);
    const Shapes& centre = nodes.cell().centre();
    const Frame<double> frame = nodes.frame_at(centre);
    gradient.setZero();
    for (int a = 0; a < nodes.cell().node_count(); ++a) {
      const Point& natural = centre.slopes[a];
      const Point slope = natural[0] * frame.normals[0] + natural[1] * frame.normals[1] + natural[2] * frame.normals[2];
      const Index node = part.nodes()[part.shaped().nodes_of(element)[a]];
      for (int k = 0; k < 9; ++k) gradient.col(k) += slope[k % 3] * basis.modes.row(3 * node + k / 3);
    }
    products.noalias() += basis.weights[element] / std::abs(frame.jacobian) * gradient * gradient.transpose();
  }
  return products;
}

/// The tangent of a region is linear in its modulus, and close to quadratic in its displacement gradient.
void choose_coefficients(const Submesh& part, const DenseMatrix& young, const DenseMatrix& states,
                         SampledBasis& basis) {
  const auto room = static_cast<Index>(static_cast<double>(states.cols()) / states_per_coefficient);
  Index each = SampledBasis::most_motions;
  basis.regions = regions_of(part.shaped(), young, std::min(usual_regions, room / packed_size(each + 1)),
                             std::max<Index>(1, room / 3));
  const Index count = basis.region_count();
  while (each > 0 && count * packed_size(each + 1) > room) --each;
  basis.motions.setZero(count * each, basis.size());
  for (Index region = 0; region < count; ++region) {
    const DenseMatrix against = states.transpose() * gradient_products(part, basis, region),
                      products = against * states;
    const Spectrum largest = spectrum_of(products, 1e-8 * products.trace());
    for (Index k = 0; k < std::min(each, largest.values.size()); ++k) {
      basis.motions.row(region * each + k) =
          std::sqrt(states.cols()) / largest.values[k] * largest.vectors.col(k).transpose() * against;
    }
  }
}

}  // namespace

void fit_tangent(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found,
                 SampledBasis& basis) {
  const Index count = std::min(found.tested, most_fitted_states);
  const DenseMatrix states = found.coordinates.leftCols(count);
  Submesh part(context.domain, basis.elements);
  DenseMatrix young(std::ssize(basis.elements), count);
  for (Index k = 0; k < count; ++k) {
    PointScope scope(snapshots.point(k));
    part.move_to(scope);
    young.col(k) = DenseVector::Map(part.young().data(), young.rows()) / context.domain.units.modulus;
  }
  choose_coefficients(part, young, states, basis);

  // A soft state's tangent matters as much as a stiff one's.
  const DenseVector weights = (-2 * young.array().log().colwise().mean()).exp();
  DenseMatrix coefficients(basis.tangent_coefficient_count(), count);
  for (Index k = 0; k < count; ++k)
    basis.tangent_coefficients(span_of(young.col(k)), states.col(k), coefficients.col(k));
  const DenseMatrix weighted = coefficients * weights.asDiagonal();
  DenseMatrix normal = weighted * coefficients.transpose();
  normal.diagonal().array() += 1e-6 * normal.diagonal().array() + 1e-14 * normal.trace();
  const DenseMatrix inverse = normal.llt().solve(weighted);

  Engine engine(context.backend);
  ProjectedStiffness exact(engine, context.domain, basis, context.settings().precision);
  context.bind(engine);
  DenseVector packed(packed_size(basis.size()));
  basis.stiffness_terms.setZero(packed.size(), inverse.rows());
  for (Index k = 0; k < count; ++k) {
    stop_if_requested(context.observer);
    PointScope scope(snapshots.point(k));
    pack(exact.compute(scope, states.col(k)), packed);
    basis.stiffness_terms.noalias() += packed * inverse.col(k).transpose();
  }
}

}  // namespace fempinn::detail
