#include <fempinn/parametric/affine/basis.hpp>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

void write_basis(const Hdf5Object& group, const ReducedBasis& basis) {
  const StoredMatrices file(group);
  file.write("modes", basis.modes);
  file.write("reference", basis.reference);
  file.write("work", basis.work);
  file.write("residual", basis.residual);
  file.write("remainders", basis.remainders);
  for (std::size_t term = 0; term < basis.stiffness.size(); ++term) {
    file.write(fmt::format("stiffness_{}", term), basis.stiffness[term]);
    file.write(fmt::format("energies_{}", term), basis.energies[term]);
  }
  file.write_list("displacement_dofs", basis.displacement_dofs);
  file.write_list("reaction_dofs", basis.reaction_dofs);
  file.write_list("stress_rows", basis.stress_rows);
  file.write_list("corners", basis.corners);
  file.write_list("corner_rows", basis.corner_rows);
  file.write("displacement", basis.displacement);
  file.write("reaction", basis.reaction);
  file.write("stress", basis.stress);
}

ReducedBasis read_basis(const Hdf5Object& group, const AffineTerms& terms, const Mesh& mesh) {
  const Index nodes = mesh.node_count();
  const StoredMatrices file(group);
  const Index modes = file.columns("modes"), directions = file.rows("residual"),
              stiffnesses = std::ssize(terms.stiffness);
  const Index residual_terms = std::ssize(terms.loads) + modes * stiffnesses;
  if (modes < std::ssize(terms.lifts) || (modes > 0 && file.rows("modes") < 3 * nodes)) {
    refuse("{}/modes does not fit the problem", group.place());
  }
  ReducedBasis basis;
  basis.modes = file.read("modes", file.rows("modes"), modes);
  basis.reference = file.read("reference", stiffnesses, 1);
  basis.work = file.read("work", modes, std::ssize(terms.loads));
  basis.residual = file.read("residual", directions, residual_terms);
  basis.remainders = file.read("remainders", residual_terms, 1);
  for (Index term = 0; term < stiffnesses; ++term) {
    basis.stiffness.push_back(file.read(fmt::format("stiffness_{}", term), modes, modes));
    basis.energies.push_back(file.read(fmt::format("energies_{}", term), directions, directions));
  }
  basis.displacement_dofs = file.read_list<std::int32_t>("displacement_dofs", {3 * nodes});
  basis.reaction_dofs = file.read_list<std::int32_t>("reaction_dofs", {3 * nodes});
  basis.stress_rows = file.read_list<std::int32_t>("stress_rows", {nodes, INT32_MAX, stiffnesses});
  basis.corners = file.read_list<std::int32_t>("corners", {std::ssize(mesh.elements)});
  basis.corner_rows = file.read_list<std::int32_t>("corner_rows", {INT32_MAX});
  if (basis.corners.size() != basis.corner_rows.size()) refuse("{}/corners does not fit the rows", group.place());
  basis.displacement = file.read("displacement", std::ssize(basis.displacement_dofs), modes);
  basis.reaction = file.read("reaction", std::ssize(basis.reaction_dofs), residual_terms);
  basis.stress = file.read("stress", 6 * (std::ssize(basis.stress_rows) / 3), modes);
  return basis;
}

}  // namespace fempinn::detail
