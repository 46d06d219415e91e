#pragma once

#include <cstdint>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn {

/// Eight-node hexahedra, with corners in Abaqus and VTK order. Nodes that no element uses are allowed.
struct Mesh {
  std::vector<double> nodes;           ///< [N, 3]
  std::vector<std::int32_t> elements;  ///< [E, 8], counted from 0.

  /// The source's own ids, if it had any; otherwise messages count from `index_base`, as the source does.
  std::vector<std::int64_t> node_ids;
  std::vector<std::int64_t> element_ids;
  int index_base = 0;

  Index node_count() const { return static_cast<Index>(nodes.size()) / 3; }
  Index element_count() const { return static_cast<Index>(elements.size()) / 8; }
  std::int64_t node_id(Index node) const { return node_ids.empty() ? node + index_base : node_ids[node]; }
  std::int64_t element_id(Index element) const {
    return element_ids.empty() ? element + index_base : element_ids[element];
  }
};

enum class ElementKind : std::int32_t { full, bbar, incompatible };

struct ElementRule {
  ElementKind kind = ElementKind::full;
  std::int32_t gauss_order = 2;  ///< Points an axis: 1, 2 or 3.
};

}  // namespace fempinn
