// Every solver works on three degrees of freedom a node, and on moduli that scale a linear body at rest.
#pragma once

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

bool is_prepared(const Case& problem);

/// Gives a scalar its two idle axes, and makes `young` the moduli of any laws. It refuses a law that cannot be used, in
/// a message that starts with `place_of` that law, and leaves other checks to `validate`.
void prepare(Case& problem, const std::function<std::string(Index law)>& place_of = {});

/// These two undo `prepare`. The second gives a scalar field [N] from a prepared one [N, 3].
SampleField given_young(const Case& problem);
SampleField first_axis_of(const SampleField& field);

/// Whether Newton's method solves the case, increment by increment, at small strain.
bool is_incremental(const Case& problem);
bool has_state(const Case& problem);
/// Whether the case's laws read a temperature that is not the unknown.
bool has_thermal_strain(const Case& problem);
/// Whether the case has earlier steps, load factors, or heat to solve first.
bool has_stages(const Case& problem);

inline BodyLaw body_law_of(const Case& problem) {
  return {problem.unknown, problem.poisson, problem.anisotropy, problem.film};
}

/// All that a case says of its physics beyond moduli, Poisson's ratios and supports. It is empty if there is nothing.
std::vector<double> further_physics(const Case& problem);

}  // namespace fempinn::detail
