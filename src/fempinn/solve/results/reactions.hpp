#pragma once

#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// Divides a sample's reactions among the case's named supports and, for the held dofs that are left, among groups of
/// them that elements connect. Each dof counts once, so the forces add up to the total reaction.
std::vector<SupportReaction> support_reactions(const Case& problem, const SampleResult& result);
/// The scratch memory of `support_reactions`.
std::size_t support_reactions_bytes(const Mesh& mesh);

}  // namespace fempinn::detail
