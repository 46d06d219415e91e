#include <fempinn/parametric/sampled/law_part.hpp>

#include <cmath>

#include <fempinn/parametric/sampled/sampled_model.hpp>

namespace fempinn::detail {

LawPart::LawPart(const Domain& domain, std::vector<std::int32_t> elements, int threads)
    : domain_(domain),
      submesh_(domain, std::move(elements)),
      continuum_(submesh_.shaped(), domain.rule, submesh_.law(), submesh_.laws(), threads),
      history_(continuum_.virgin_history()),
      temperature_(std::ssize(submesh_.nodes())),
      forces_(3 * temperature_.size()) {
  if (!domain.heat) return;
  const auto& [problem, heat, basis] = *domain.heat;
  heat_modes_.resize(basis.size(), submesh_.users_nodes());
  for (Index node = 0; node < heat_modes_.cols(); ++node)
    heat_modes_.col(node) =
        heat.units.displacement * basis.modes.row(heat.solved_dof(3 * Index{submesh_.nodes()[node]}));
}

DenseMatrix LawPart::own_modes(const DenseMatrix& modes) const {
  DenseMatrix own(modes.cols(), forces_.size());
  for (Index dof = 0; dof < own.cols(); ++dof) own.col(dof) = modes.row(3 * Index{submesh_.nodes()[dof / 3]} + dof % 3);
  return own;
}

bool LawPart::load(PointScope& scope, const ReducedSolution* heat) {
  if (!submesh_.move_to(scope)) return false;
  if (domain_.heat) {
    if (!heat && !heat_solver_) heat_solver_ = coordinate_solver(domain_.heat->domain, domain_.heat->basis, false);
    heat_ = heat ? heat : heat_solver_->solve(PointRows::one(scope.point()), 0).data();
    if (!std::isfinite(heat_->unsolved)) return false;
    temperature_.head(heat_modes_.cols()).noalias() = heat_modes_.transpose() * heat_->coordinates;
  } else {
    for (Index node = 0; node < submesh_.users_nodes(); ++node)
      temperature_[node] = scope.temperature(domain_.problem, submesh_.nodes()[node]);
  }
  submesh_.interpolate(span_of(temperature_));
  std::ranges::fill(history_.modes, 0);  // An answer must not depend on the one before.
  continuum_.start({submesh_.young(), span_of(temperature_), submesh_.initial_temperature()}, history_);
  return temperature_.allFinite();
}

const DenseVector& LawPart::evaluate(const Eigen::Ref<const DenseVector>& unknowns) {
  unknowns_ = domain_.units.displacement * unknowns;
  continuum_.evaluate(span_of(unknowns_), span_of(forces_));
  workspace_.element.forget();
  return forces_ /= domain_.units.force();
}

Index LawPart::dof_of(Index element, Index place) const {
  const Index width = domain_.problem.base.unknown == Unknown::scalar ? 1 : 3;
  return 3 * Index{submesh_.shaped().nodes_of(element)[place / width]} + place % width;
}

void LawPart::add_work(Index element, double weight, const DenseMatrix& motions, Eigen::Ref<DenseVector> work) const {
  const std::span<const double> forces = continuum_.element_forces(element);
  for (Index k = 0; k < std::ssize(forces); ++k)
    work += weight * forces[k] / domain_.units.force() * motions.col(dof_of(element, k));
}

void LawPart::add_stiffness(Index element, double weight, const DenseMatrix& motions, DenseMatrix& stiffness) {
  const UnitStiffness& matrix = continuum_.tangent(element, workspace_);
  const int size = matrix.width() * matrix.node_count(), step = 3 / matrix.width();
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 3 * most_cell_nodes, 3 * most_cell_nodes> own(size, size);
  gathered_.resize(motions.rows(), 3 * most_cell_nodes);
  products_.resizeLike(gathered_);
  for (int j = 0; j < size; ++j) {
    gathered_.col(j) = motions.col(dof_of(element, j));
    for (int i = 0; i < size; ++i) own(i, j) = matrix(step * i, step * j);
  }
  const double factor = weight * domain_.units.displacement / domain_.units.force();
  products_.leftCols(size).noalias() = factor * gathered_.leftCols(size) * own;
  stiffness.triangularView<Eigen::Lower>() += products_.leftCols(size) * gathered_.leftCols(size).transpose();
}

const Continuum::Fields& LawPart::fields() {
  continuum_.commit(&fields_);
  return fields_;
}

double LawPart::norm(const DenseVector& weights, double whole_norm) {
  const std::vector<double>& energies = fields().element_energy;
  const auto each = DenseVector::Map(energies.data(), std::ssize(energies));
  const double energy = weights.size() > 0 ? each.dot(weights) : each.sum();
  return std::max(std::sqrt(2 * energy / domain_.units.force() / domain_.units.displacement), 0.01 * whole_norm);
}

}  // namespace fempinn::detail
