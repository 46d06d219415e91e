#include <fempinn/parametric/reduced/basis.hpp>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

/// HDF5 is row-major, so a file holds each matrix transposed. One with no entry is left out.
void write_basis(const Hdf5Object& group, const ReducedBasis& basis) {
  const auto write = [&](const std::string& name, const auto& matrix) {
    if (matrix.size() > 0) group.add_dataset(name, {matrix.cols(), matrix.rows()}, matrix.data());
  };
  const auto write_list = [&](const char* name, const std::vector<std::int32_t>& list) {
    if (!list.empty()) group.add_dataset(name, {std::ssize(list)}, list.data());
  };
  write("modes", basis.modes);
  write("reference", basis.reference);
  write("work", basis.work);
  write("residual", basis.residual);
  write("remainders", basis.remainders);
  for (std::size_t term = 0; term < basis.stiffness.size(); ++term) {
    write(fmt::format("stiffness_{}", term), basis.stiffness[term]);
    write(fmt::format("energies_{}", term), basis.energies[term]);
  }
  write_list("displacement_dofs", basis.displacement_dofs);
  write_list("reaction_dofs", basis.reaction_dofs);
  write_list("stress_rows", basis.stress_rows);
  write("displacement", basis.displacement);
  write("reaction", basis.reaction);
  write("stress", basis.stress);
}

ReducedBasis read_basis(const Hdf5Object& group, const AffineTerms& terms, Index nodes) {
  const auto extent = [&](const char* name, int axis) -> Index {
    if (!group.has_member(name)) return 0;
    const Shape shape = group.member(name).shape();
    if (shape.rank() != 2) refuse("{}/{} must have two axes", group.place(), name);
    return shape[axis];
  };
  const auto read = [&](const std::string& name, Index rows, Index columns) {
    DenseMatrix matrix(rows, 0);
    if (rows * columns == 0) return DenseMatrix(rows, columns);
    const Hdf5Object dataset = group.member(name);
    const Shape expected{columns, rows};
    if (dataset.shape() != expected) refuse("{} must have the shape {}", dataset.place(), expected.text());
    dataset.require_stored();
    dataset.check_chunks();
    matrix.resize(rows, columns);
    dataset.read_slices(0, 0, columns, {matrix.data(), static_cast<std::size_t>(matrix.size())});
    if (!matrix.allFinite()) refuse("{} holds a value that is not finite", dataset.place());
    return matrix;
  };
  const auto read_list = [&](const char* name, std::vector<Index> ends) {
    std::vector<std::int32_t> list;
    if (!group.has_member(name)) return list;
    for (const double value : group.member(name).numbers()) {
      if (!(value >= 0 && value < static_cast<double>(ends[list.size() % ends.size()]))) {
        refuse("{}/{} holds {}, which is out of range", group.place(), name, value);
      }
      list.push_back(static_cast<std::int32_t>(value));
    }
    return list;
  };

  const Index modes = extent("modes", 0), directions = extent("residual", 1), stiffnesses = std::ssize(terms.stiffness);
  const Index residual_terms = std::ssize(terms.loads) + modes * stiffnesses;
  if (modes < std::ssize(terms.lifts) || (modes > 0 && extent("modes", 1) < 3 * nodes)) {
    refuse("{}/modes does not fit the problem", group.place());
  }
  ReducedBasis basis;
  basis.modes = read("modes", extent("modes", 1), modes);
  basis.reference = read("reference", stiffnesses, 1);
  basis.work = read("work", modes, std::ssize(terms.loads));
  basis.residual = read("residual", directions, residual_terms);
  basis.remainders = read("remainders", residual_terms, 1);
  for (Index term = 0; term < stiffnesses; ++term) {
    basis.stiffness.push_back(read(fmt::format("stiffness_{}", term), modes, modes));
    basis.energies.push_back(read(fmt::format("energies_{}", term), directions, directions));
  }
  basis.displacement_dofs = read_list("displacement_dofs", {3 * nodes});
  basis.reaction_dofs = read_list("reaction_dofs", {3 * nodes});
  basis.stress_rows = read_list("stress_rows", {nodes, INT32_MAX, stiffnesses});
  basis.displacement = read("displacement", std::ssize(basis.displacement_dofs), modes);
  basis.reaction = read("reaction", std::ssize(basis.reaction_dofs), residual_terms);
  basis.stress = read("stress", 6 * (std::ssize(basis.stress_rows) / 3), modes);
  return basis;
}

}  // namespace fempinn::detail
