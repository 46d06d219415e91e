#include <fempinn/fem/stiffness_diagonal.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/element_matrix.hpp>

namespace fempinn::detail {
namespace {

/// Writes the diagonal, and gives each element's share in it at each of its corners, as [E, N].
SparseMatrix corner_stiffness_shares(const Body& body, std::span<const double> young, const Variable& diagonal) {
  const Mesh& mesh = body.mesh();
  std::vector<double> sums(3 * mesh.node_count());
  SparseMatrix shares;
  shares.pattern.columns.reserve(mesh.elements.size());
  shares.weights.resize(mesh.elements.size());
  ElementMatrix matrix{};
  for (Index element = 0, known = -1; element < mesh.element_count(); ++element) {
    if (known < 0 || !is_shifted_copy(body, element, known)) {
      matrix = element_stiffness(mesh, element, body.poisson(element), body.rule());
      known = element;
    }
    for (int corner = 0; corner < 8; ++corner) {
      const std::int32_t node = mesh.elements[8 * element + corner];
      shares.pattern.columns.push_back(node);
      for (int axis = 0; axis < 3; ++axis) {
        const double entry = young[element] * matrix[25 * (3 * corner + axis)];
        sums[3 * Index{node} + axis] += entry;
        shares.weights[8 * element + corner] += entry;
      }
    }
    shares.pattern.end_row();
  }
  for (std::size_t corner = 0; corner < mesh.elements.size(); ++corner) {
    const double* node = &sums[3 * Index{mesh.elements[corner]}];
    shares.weights[corner] /= node[0] + node[1] + node[2];
  }
  diagonal.write(sums);
  return shares;
}

}  // namespace

StiffnessDiagonal::StiffnessDiagonal(const Body& body, std::span<const double> young, DType dtype)
    : reference_(body.engine().variable("diagonal of K0", Role::solver, {1, body.node_count(), 3}, dtype)),
      to_nodes_(
          SparseMap(body.engine(), "elements to nodes", Role::solver,
                    {body.element_count(), body.node_count(), 8 * body.element_count()}, dtype,
                    [body, young, diagonal = reference_] { return corner_stiffness_shares(body, young, diagonal); })
              .transposed()) {}

Tensor StiffnessDiagonal::operator()(const Tensor& ratio) const {
  return ratio.tape().read(reference_) * average(unsqueeze(ratio, 2));
}

}  // namespace fempinn::detail
