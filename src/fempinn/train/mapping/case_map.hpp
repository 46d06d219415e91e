#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/case/results.hpp>

namespace fempinn::detail {

/// How the case that is solved differs from the user's. It starts with the same nodes in the same order: one that is
/// left out, or joined to another, is merely used by no element. Each list is empty where the two do not differ.
struct CaseMap {
  /// The user's elements that are solved, in ascending order.
  std::vector<std::int32_t> elements;
  /// [N]: the node that stands for each node. That one stands for itself.
  std::vector<std::int32_t> nodes;
  /// Degrees of freedom, 3 node + axis, that are held only to stop a motion which strains nothing.
  std::vector<Index> pins;
  /// Whether the mesh is made quadratic, once elements are left out and nodes joined. The pins may be on its new nodes.
  bool is_raised = false;

  bool keeps_mesh() const { return elements.empty() && nodes.empty() && !is_raised; }
  bool is_identity() const { return keeps_mesh() && pins.empty(); }
  Index node_for(Index node) const { return nodes.empty() ? node : nodes[node]; }
  bool solves(Index users_element) const {
    return elements.empty() || std::ranges::binary_search(elements, users_element);
  }
  /// The user's element that a solved one is.
  Index element_for(Index element) const { return elements.empty() ? element : elements[element]; }

  /// Its nodes and elements keep the names that they have in messages.
  Mesh solved_mesh(const Mesh& mesh) const;
  /// Joined nodes have the sum of their forces, and the supports and observations of them all. It is without the pins,
  /// and it reads the user's fields when its own are read.
  Case solved_case(const Case& problem) const;

  /// Spreads the values of the solved elements over the user's, with zeros in the others.
  void expand(std::span<const double> solved, std::span<double> values) const;

  /// Gives a model of the solved case the user's mesh, and this map.
  Model users_model(Model solved, const Mesh& mesh) const;
  /// The other way: the map that a model holds, and the model as it was trained.
  static CaseMap of(const Model& model);
  Model solved_model(Model model) const;
  /// [N, 3]: the supports that a model was trained with, at the user's nodes and without the pins.
  std::vector<std::uint8_t> users_supports(const Model& model) const;
};

}  // namespace fempinn::detail
