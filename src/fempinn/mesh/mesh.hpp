#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn {

/// How an element turns its displacement into a strain. docs/theory/elements.md compares them.
enum class ElementKind : std::int32_t {
  full,
  bbar,
  incompatible,
  enhanced,
  reduced,
  listed,  ///< Each element has the one that Mesh::element_kinds gives it.
};

/// Tetrahedra, wedges and hexahedra, linear or quadratic, with their nodes in the order of Abaqus. The number of an
/// element's nodes tells its cell: 4 or 10, 6 or 15, 8 or 20. Nodes that no element uses are allowed.
struct Mesh {
  std::vector<double> nodes;  ///< [N, 3]
  /// [E, width], counted from 0. In a mesh of several cells, the rows of the smaller ones end in `no_node`.
  std::vector<std::int32_t> elements;
  static constexpr std::int32_t no_node = -1;

  /// The source's own ids, if it had any; otherwise messages count from `index_base`, as the source does.
  std::vector<std::int64_t> node_ids;
  std::vector<std::int64_t> element_ids;
  int index_base = 0;

  /// Where the ids start again: named runs of nodes and elements, in order. Empty if no id is used twice.
  struct Part {
    std::string name;
    Index first_node;
    Index first_element;
  };
  std::vector<Part> parts;

  /// [E] for ElementKind::listed, as a deck that mixes types gives them; otherwise it may be empty.
  std::vector<ElementKind> element_kinds;

  int width = 8;  ///< The nodes of the largest cell.

  Index node_count() const { return static_cast<Index>(nodes.size()) / 3; }
  Index element_count() const { return static_cast<Index>(elements.size()) / width; }
  std::span<const std::int32_t> nodes_of(Index element) const {
    const std::int32_t* row = elements.data() + width * element;
    std::size_t count = width;
    while (count > 0 && row[count - 1] == no_node) --count;
    return {row, count};
  }
  /// The element at a position in `elements`. The shift spares walks over a mesh of hexahedra a slow division.
  std::int32_t element_at(std::int32_t position) const { return width == 8 ? position >> 3 : position / width; }
  std::int64_t node_id(Index node) const { return node_ids.empty() ? node + index_base : node_ids[node]; }
  std::int64_t element_id(Index element) const {
    return element_ids.empty() ? element + index_base : element_ids[element];
  }

  /// For messages: "7", or "7 of BOLT-2" where the id alone does not tell which is meant.
  std::string node_name(Index node) const;
  std::string element_name(Index element) const;
};

struct ElementRule {
  ElementKind kind = ElementKind::full;
  std::int32_t gauss_order = 2;  ///< Points an axis of an eight-node hexahedron: 1, 2 or 3.
};

/// A box with one corner at the origin. In the numbering of nodes and of elements, z runs fastest.
Mesh block_mesh(const std::array<Index, 3>& cells, const std::array<double, 3>& size);

/// Refuses a mesh with no element, a node out of range, a coordinate that is not finite, or an element whose Jacobian
/// is not positive at the Gauss points of this order. Messages start with `name`.
void validate(const Mesh& mesh, std::string_view name, int gauss_order = 2);

}  // namespace fempinn
