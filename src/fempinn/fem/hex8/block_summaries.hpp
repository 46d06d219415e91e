#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/element_operations.hpp>

namespace fempinn::detail {

/// Summarises each block of element_block elements. `poisson` is [E], one value for all, or empty. Its scratch is four
/// bytes a node.
std::vector<BlockSummary> block_summaries(const Mesh& mesh, std::span<const double> poisson);

}  // namespace fempinn::detail
