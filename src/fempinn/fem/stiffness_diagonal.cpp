#include <fempinn/fem/stiffness_diagonal.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/element_matrices.hpp>

namespace fempinn::detail {
namespace {

/// Writes the diagonal, and gives each element's share in it at each of its corners, as [E, N].
SparseMatrix corner_stiffness_shares(const Body& body, std::span<const double> young, const Variable& diagonal) {
  const Mesh& mesh = body.mesh();
  std::vector<double> sums(3 * mesh.node_count());
  SparseMatrix shares;
  shares.pattern.columns.reserve(mesh.elements.size());
  shares.weights.reserve(mesh.elements.size());
  ElementMatrices matrix(body);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    matrix.load_with_films(element, young[element]);
    int row = 0;
    for (const std::int32_t node : mesh.nodes_of(element)) {
      shares.pattern.columns.push_back(node);
      double& weight = shares.weights.emplace_back(0);
      for (int axis = 0; axis < 3; ++axis, ++row) {
        const double entry = young[element] * matrix(row, row);
        sums[3 * Index{node} + axis] += entry;
        weight += entry;
      }
    }
    shares.pattern.end_row();
  }
  for (std::size_t corner = 0; corner < shares.weights.size(); ++corner) {
    const double* node = &sums[3 * Index{shares.pattern.columns[corner]}];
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
                    {body.element_count(), body.node_count(), std::ssize(body.mesh().elements)}, dtype,
                    [body, young, diagonal = reference_] { return corner_stiffness_shares(body, young, diagonal); })
              .transposed()) {}

Tensor StiffnessDiagonal::operator()(const Tensor& ratio) const {
  return ratio.tape().read(reference_) * average(unsqueeze(ratio, 2));
}

}  // namespace fempinn::detail
