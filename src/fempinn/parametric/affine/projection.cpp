#include <fempinn/parametric/affine/projection.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fempinn/solve/bound/error_bound.hpp>

namespace fempinn::detail {

Projection::Projection(const Problem& problem, const AffineTerms& terms, const ReducedBasis& basis)
    : terms_(terms),
      basis_(basis),
      fields_(problem.base.mesh),
      scope_(problem.centre()),
      moduli_(terms.stiffness.size()) {}

bool Projection::set_coefficients(std::span<const double> point) {
  scope_.set_point(point);
  const Index modes = basis_.work.rows();
  coordinates_.setZero(modes);
  weights_.setZero(basis_.remainders.size());
  const auto evaluate = [&](const auto& terms, DenseVector& values) {
    for (Index k = 0; k < std::ssize(terms); ++k) values[k] = terms[k].coefficient(scope_.values());
    return values.allFinite();
  };
  return evaluate(terms_.stiffness, moduli_) && evaluate(terms_.loads, weights_) &&
         evaluate(terms_.lifts, coordinates_) && (moduli_.array() / basis_.reference.array() > 0).all();
}

double Projection::solve(std::span<const double> point) {
  if (!set_coefficients(point)) return INFINITY;
  const Index modes = coordinates_.size(), lifts = std::ssize(terms_.lifts), free = modes - lifts;
  const Index loads = std::ssize(terms_.loads), terms = moduli_.size();
  stiffness_.setZero(modes, modes);
  for (Index term = 0; term < terms; ++term) stiffness_ += moduli_[term] * basis_.stiffness[term];
  forces_.noalias() = basis_.work * weights_.head(loads);
  internal_.noalias() = stiffness_ * coordinates_;
  coordinates_.tail(free) = (forces_ - internal_).tail(free);
  packed_.resize(packed_size(modes));
  pack(stiffness_, packed_);
  if (!factor_.factorise(packed_, free)) return INFINITY;
  factor_.solve(coordinates_.tail(free));
  for (Index mode = 0; mode < modes; ++mode)
    weights_.segment(loads + mode * terms, terms) = -coordinates_[mode] * moduli_;

  internal_.noalias() = stiffness_ * coordinates_;
  const Measures measures{.energy = std::max(coordinates_.dot(internal_), 0.0),
                          .work = coordinates_.dot(forces_),
                          .noise_energy = 0,
                          .largest_force = weights_.head(loads).lpNorm<1>(),
                          .largest_prescribed = coordinates_.head(lifts).lpNorm<1>()};
  return relative_bound(measures, error_norm());
}

/// The reference body's stress balances the residual, and each term of the stiffness carries its own part of it.
double Projection::error_norm() {
  direction_.noalias() = basis_.residual * weights_;
  double energy = 0, largest_ratio = 0;
  for (Index term = 0; term < moduli_.size(); ++term) {
    const double ratio = basis_.reference[term] / moduli_[term];
    product_.noalias() = basis_.energies[term] * direction_;
    energy += ratio * std::abs(basis_.reference[term] * direction_.dot(product_));
    largest_ratio = std::max(largest_ratio, ratio);
  }
  return std::sqrt(energy) + std::sqrt(largest_ratio) * weights_.cwiseAbs().dot(basis_.remainders);
}

SampleResult Projection::probe() {
  displacement_rows_.noalias() = basis_.displacement * coordinates_;
  fields_.set_displacements(basis_.displacement_dofs, span_of(displacement_rows_));
  reaction_rows_.noalias() = basis_.reaction * weights_;
  fields_.set_reactions(basis_.reaction_dofs, span_of(reaction_rows_));
  probe_stresses();
  return fields_.result();
}

void Projection::probe_stresses() {
  stress_rows_.noalias() = basis_.stress * coordinates_;
  const std::vector<std::int32_t>& keys = basis_.stress_rows;
  const Index rows = stress_rows_.size() / 6;
  for (Index row = 0, latest_node = -1; row < rows;) {
    const Index node = keys[3 * row], number = keys[3 * row + 1];
    const auto own = std::ranges::equal_range(basis_.corner_rows, row);
    const std::span corners = std::span(basis_.corners).subspan(own.begin() - basis_.corner_rows.begin(), own.size());
    Voigt<double> side{};
    for (; row < rows && keys[3 * row] == node && keys[3 * row + 1] == number; ++row) {
      for (int k = 0; k < 6; ++k) side[k] += moduli_[keys[3 * row + 2]] * stress_rows_[6 * row + k];
    }
    fields_.add_side(node, std::exchange(latest_node, node) != node, side, corners);
  }
}

}  // namespace fempinn::detail
