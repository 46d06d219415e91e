// Where a mesh touches itself without sharing nodes, so that no force passes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/fem/faces.hpp>

namespace fempinn::detail {

/// Two free faces that lie on each other.
struct Contact {
  /// From the least harm to the most.
  enum class Kind {
    matching,     ///< Their corners are in the same places.
    nonmatching,  ///< They were meshed apart.
    hanging       ///< They share a node, and `face` has another that is no corner of `other`.
  };

  Kind kind;
  Face face, other;
  std::int32_t hanging_node = -1;
};

struct Contacts {
  Contact worst;  ///< The first of the worst kind.
  Index faces;    ///< How many lie on another.

  /// As "node 6 is a hanging node: ...", with the names that the mesh's source uses.
  std::string text(const Mesh& mesh) const;
};

/// Nothing if no free face lies on another. Elements that meet only at edges or corners do not count.
std::optional<Contacts> find_contacts(const Mesh& mesh);

/// [N]: for each node on a free face, the first such node in the same place; for any other, the node itself.
std::vector<std::int32_t> first_coincident_nodes(const Mesh& mesh);

}  // namespace fempinn::detail
