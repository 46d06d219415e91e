#pragma once

#include <fempinn/case/problem/problem.hpp>

namespace fempinn::detail {

/// One term of a sum: a function of the parameters, times rules that have no parameter in them.
template <class Rule>
struct AffineTerm {
  Expression coefficient;
  std::vector<Rule> rules;
};

/// The moduli, the loads and the prescribed displacements of a linear problem, each as a sum of terms.
struct AffineTerms {
  std::vector<AffineTerm<MaterialRule>> stiffness;  ///< Any films belong to the one whose coefficient is 1.
  std::vector<AffineTerm<LoadRule>> loads;
  std::vector<AffineTerm<SupportRule>> lifts;  ///< Each has every support, with zeros for those that it does not move.
};

/// Splits a problem into such terms, or gives nothing if it is not affine in its parameters.
std::optional<AffineTerms> affine_terms(const Problem& problem);

/// Whether each term of the modulus is positive everywhere, at some hundreds of points. The bound needs that.
bool has_positive_stiffness(const Problem& problem, const AffineTerms& terms);

}  // namespace fempinn::detail
