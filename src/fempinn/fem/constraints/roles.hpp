// Tells supports from links among the constraints, and translations from rotations at nodes that no element uses.
#pragma once

#include <fempinn/fem/constraints/constraint.hpp>

namespace fempinn::detail {

/// For each constraint, whether it is a support in local axes: each equation is of one node, but perhaps for a value
/// that is the first displacement of a held node that no element uses.
std::vector<bool> local_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed,
                                 std::span<const Constraint> constraints);

/// In ascending order, the degrees of freedom that a translation of the whole would leave behind, such as the rotations
/// of couplings. What acts on them is no force.
std::vector<Index> generalised_dofs(const Mesh& mesh, std::span<const Constraint> constraints);

}  // namespace fempinn::detail
