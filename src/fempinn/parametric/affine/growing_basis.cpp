#include <fempinn/parametric/affine/growing_basis.hpp>

#include <cmath>

#include <fempinn/parametric/probed_fields.hpp>
#include <fempinn/train/mapping/users_results.hpp>

namespace fempinn::detail {
namespace {

/// What is left of a vector is taken for rounding below this share of its norm.
constexpr double rounding_share = 1e-11;

/// A nodal field of the solved mesh, at some of the user's degrees of freedom.
DenseVector at_users_dofs(SolvedCase& solved, std::span<const double> SampleResult::*field, const DenseVector& values,
                          std::span<const std::int32_t> dofs) {
  struct Picker final : ResultSink {
    std::span<const double> SampleResult::*field;
    std::span<const std::int32_t> dofs;
    DenseVector picked;

    void add_sample(const SampleResult& result) override {
      for (Index k = 0; k < picked.size(); ++k) picked[k] = (result.*field)[dofs[k]];
    }
  } picker;
  picker.field = field;
  picker.dofs = dofs;
  picker.picked.resize(std::ssize(dofs));
  SampleResult result;
  result.*field = {values.data(), static_cast<std::size_t>(values.size())};
  if (!dofs.empty()) UsersResults(solved, picker).add_sample(result);
  return picker.picked;
}

void append_column(DenseMatrix& matrix, const DenseVector& column) {
  matrix.conservativeResizeLike(DenseMatrix::Zero(column.size(), matrix.cols() + 1));
  matrix.rightCols(1) = column;
}

/// Gives a symmetric matrix a last row and column.
void append_border(DenseMatrix& matrix, const DenseVector& border) {
  append_column(matrix, border);
  matrix.bottomRows(1) = border.transpose();
}

}  // namespace

GrowingBasis::GrowingBasis(const Problem& problem, FullOrder& full, const Outputs& outputs, Index most_modes,
                           double tolerance)
    : problem_(problem),
      full_(full),
      outputs_(outputs),
      tolerance_(tolerance),
      young_(full.moduli() * full.reference()),
      directions_(full.size(), full.loads().cols() + most_modes * full.reference().size()) {
  basis_.modes.resize(full.size(), most_modes);
  basis_.reference = full.reference();
  basis_.stiffness.resize(full.reference().size());
  basis_.energies.resize(full.reference().size());
  basis_.work.resize(0, full.loads().cols());
  basis_.displacement_dofs = outputs.dofs_for(variable::displacement);
  basis_.reaction_dofs = outputs.dofs_for(variable::reaction);
  basis_.displacement.resize(std::ssize(basis_.displacement_dofs), 0);
  for (Index k = 0; k < full.loads().cols(); ++k) add_residual_term(full.loads().col(k));
  for (Index k = 0; k < full.lifts().cols(); ++k) {
    // A lift that is the reference body's own response has little energy for the other modes to cancel.
    add_mode(full.solve(young_, DenseVector::Zero(full.size()), full.lifts().col(k), tolerance).displacement);
  }
}

double GrowingBasis::bytes(const FullOrder& full, Index most_modes) {
  constexpr Index spare_vectors = 40;  // The elements' stresses at their nodes, and the temporaries of a step.
  const Index terms = full.reference().size(), directions = full.loads().cols() + most_modes * terms;
  const auto values = [](Index rows, Index columns) {
    return static_cast<double>(rows) * static_cast<double>(columns);
  };
  return sizeof(double) * (values(full.size(), 2 * most_modes + directions + spare_vectors) +
                           values(directions, (terms + 2) * directions));
}

DenseVector GrowingBasis::orthogonalise(const Eigen::Ref<const DenseMatrix>& columns, DenseVector& vector) {
  DenseVector coordinates = DenseVector::Zero(columns.cols() + 1);
  for (int pass = 0; pass < 2; ++pass) {
    const DenseVector parts = columns.transpose() * full_.product(young_, vector);
    vector.noalias() -= columns * parts;
    coordinates.head(columns.cols()) += parts;
  }
  coordinates[columns.cols()] = std::sqrt(std::abs(vector.dot(full_.product(young_, vector))));
  return coordinates;
}

bool GrowingBasis::add(const DenseVector& displacement, const DenseVector& projected) {
  const Index lifts = full_.lifts().cols();
  DenseVector mode = (displacement - basis_.modes.leftCols(projected.size()) * projected).cwiseProduct(full_.free());
  const DenseVector coordinates = orthogonalise(basis_.modes.middleCols(lifts, size() - lifts), mode);
  const double left = coordinates[size() - lifts];
  if (!(left > rounding_share * (coordinates.norm() + projected.tail(size() - lifts).norm()))) return false;
  add_mode(mode / left);
  return true;
}

void GrowingBasis::add_mode(const DenseVector& mode) {
  const Index count = size() + 1;
  basis_.modes.col(count - 1) = mode;
  basis_.work.conservativeResize(count, Eigen::NoChange);
  if (basis_.work.cols() > 0)
    basis_.work.row(count - 1).noalias() = mode.cwiseProduct(full_.free()).transpose() * full_.loads();
  append_column(basis_.displacement,
                at_users_dofs(full_.solved(), &SampleResult::displacement, mode, basis_.displacement_dofs));
  for (Index term = 0; term < basis_.reference.size(); ++term) {
    const DenseVector forces = full_.term_product(term, mode);
    append_border(basis_.stiffness[term], basis_.modes.leftCols(count).transpose() * forces);
    add_residual_term(forces);
  }
}

void GrowingBasis::add_residual_term(const DenseVector& forces) {
  const DenseVector reaction = full_.reactions(-forces);
  append_column(basis_.reaction,
                at_users_dofs(full_.solved(), &SampleResult::reaction, reaction, basis_.reaction_dofs));

  auto [response, remainder] = full_.solve(young_, forces, DenseVector::Zero(full_.size()), tolerance_);
  const Index count = basis_.residual.rows();
  const DenseVector coordinates = orthogonalise(directions_.leftCols(count), response);
  const double left = coordinates[count];
  remainder += rounding_share * coordinates.norm();
  const bool is_new = left > remainder + tolerance_ * coordinates.norm();
  append_column(basis_.residual, coordinates.head(is_new ? count + 1 : count));
  basis_.remainders.conservativeResize(basis_.residual.cols());
  basis_.remainders[basis_.residual.cols() - 1] = is_new ? remainder : remainder + left;
  if (!is_new) return;
  directions_.col(count) = response / left;
  for (Index term = 0; term < basis_.reference.size(); ++term) {
    const DenseVector product = full_.term_product(term, directions_.col(count));
    append_border(basis_.energies[term], directions_.leftCols(count + 1).transpose() * product);
  }
}

void GrowingBasis::tabulate_stresses() {
  const Mesh& mesh = full_.solved().get().mesh;
  const std::vector<std::int32_t> nodes = outputs_.nodes_for(variable::stress, variable::reaction);
  std::vector<std::vector<std::int32_t>> corners_by_row;
  for (const auto& [node, side, corners, users_corners] : material_sides(problem_, mesh, full_.solved().map(), nodes)) {
    std::ranges::copy(users_corners, std::back_inserter(basis_.corners));
    basis_.corner_rows.resize(basis_.corners.size(), static_cast<std::int32_t>(corners_by_row.size()));
    for (std::int32_t term = 0; term < basis_.reference.size(); ++term) {
      const auto is_in_term = [&](std::int32_t corner) { return full_.moduli()(mesh.element_at(corner), term) != 0; };
      if (corners.empty() ? term > 0 : std::ranges::none_of(corners, is_in_term)) continue;
      basis_.stress_rows.insert(basis_.stress_rows.end(), {node, side, term});
      corners_by_row.push_back(corners);
    }
  }

  basis_.stress.setZero(6 * std::ssize(corners_by_row), size());
  for (Index mode = 0; mode < size() && !corners_by_row.empty(); ++mode) {
    const std::vector<double> unit =
        full_.corner_stresses(DenseVector::Ones(mesh.element_count()), basis_.modes.col(mode));
    for (Index row = 0; row < std::ssize(corners_by_row); ++row) {
      for (const Index corner : corners_by_row[row]) {
        const double young = full_.moduli()(corner / mesh.width, basis_.stress_rows[3 * row + 2]);
        basis_.stress.col(mode).segment<6>(6 * row) += young / static_cast<double>(corners_by_row[row].size()) *
                                                       Eigen::Map<const Eigen::Vector<double, 6>>(&unit[6 * corner]);
      }
    }
  }
}

ReducedBasis GrowingBasis::finish() && {
  directions_.resize(0, 0);
  basis_.modes.conservativeResize(Eigen::NoChange, size());
  tabulate_stresses();
  return std::move(basis_);
}

}  // namespace fempinn::detail
