#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// Two positions in Mesh::elements that hold different nodes, though they lie on edges with the same ends.
using SplitEdge = std::array<std::int32_t, 2>;

/// Lists each mid-edge node on an edge to which an earlier element gave a different one.
std::vector<SplitEdge> split_edges(const Mesh& mesh);

}  // namespace fempinn::detail
