#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/element_operations.hpp>

namespace fempinn::detail {

/// Summarises each block of element_block elements. `poisson` is [E], one value for all, or empty. It takes four bytes
/// a node while it works.
std::vector<BlockSummary> block_summaries(const Mesh& mesh, std::span<const double> poisson);

}  // namespace fempinn::detail
