// The constraints of the case that is solved.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>

namespace fempinn::detail {

/// Moves the constraints of `users` to the nodes that stand for theirs in `solved`, as CaseMap::nodes gives them. An
/// equation is dropped if it has a node that only voids had.
std::vector<Constraint> kept_constraints(const Case& users, const Mesh& solved, std::span<const std::int32_t> nodes);

/// Extends constraints to the nodes that raising has added on the faces that they hold. Where both ends of an edge have
/// equations of one form, its middle gets their mean. Any other edge between constrained nodes stays straight.
void raise_constraints(const Mesh& raised, const EdgeNodes& edges, std::vector<Constraint>& constraints);

bool implies_constraints(const Case& problem);
/// Adds the ties of `touching = tie`, and puts first those through a slab's thickness.
void add_implied_constraints(Case& solved);

}  // namespace fempinn::detail
