// Where a mesh touches itself without sharing nodes, so that no force passes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// Two faces that lie on each other, or two elements that meet along an edge, without sharing all their nodes there.
struct Contact {
  /// The kinds are in order, from the least harm to the most.
  enum class Kind {
    matching,     ///< Their nodes are in the same places.
    nonmatching,  ///< They were meshed apart.
    split_edge,   ///< They share the ends of an edge, but each has its own node between them.
    hanging       ///< They share a node, and `face` has another that `other` lacks.
  };

  Kind kind;
  Face face, other;
  std::int32_t hanging_node = -1;  ///< At a split edge it is the node of `face`.
  std::int32_t twin = -1;          ///< The node that `other` has on a split edge.
};

struct Contacts {
  Contact worst;  ///< The first of the worst kind.
  Index faces;    ///< How many lie on another or, if the worst is a split edge, how many nodes have a twin.

  /// Describes the worst contact, as in "node 6 is a hanging node: ...", with the names that the mesh's source uses.
  std::string text(const Mesh& mesh) const;
};

/// All pairs of free faces that lie on each other. A face does not count if a constraint has all its nodes, as
/// `is_constrained` [N] says; that may be empty.
std::vector<Contact> face_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained);

/// Summarises those contacts, or gives nothing if there are none. Elements that meet only at edges or corners do not
/// count, unless the edge is split.
std::optional<Contacts> find_contacts(const Mesh& mesh, const std::vector<bool>& is_constrained = {});

/// [N]: for each node on a free face or a split edge, the first such node in the same place; for any other, the node
/// itself.
std::vector<std::int32_t> first_coincident_nodes(const Mesh& mesh);

}  // namespace fempinn::detail
