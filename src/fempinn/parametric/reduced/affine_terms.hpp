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
  /// Refuses a problem that cannot be written so, with the place and the cause.
  explicit AffineTerms(const Problem& problem);

  std::vector<AffineTerm<MaterialRule>> stiffness;
  std::vector<AffineTerm<LoadRule>> loads;
  std::vector<AffineTerm<SupportRule>> lifts;  ///< Each has every support, with zeros for those that it does not move.
};

/// Refuses to make a reduced model, for a cause that starts with its place.
[[noreturn]] void refuse_to_reduce(const std::string& cause);

}  // namespace fempinn::detail
