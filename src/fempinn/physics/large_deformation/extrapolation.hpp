#pragma once

#include <vector>

#include <fempinn/physics/large_deformation/element_subset.hpp>

namespace fempinn::detail {

/// Carries a field from the Gauss points to the nodes, by each element's least-squares fit of a linear cell's field.
class Extrapolation {
 public:
  explicit Extrapolation(const Body& body);

  /// From [..., G, E] to each element's own values, [..., E, width]. They are zero where an element has no node.
  Tensor to_corners(const Tensor& field) const;
  /// From [B, rows, columns, G, E] to [B, rows, columns, 1, N]: the mean of those over the elements at each node.
  Tensor to_nodes(const Tensor& field) const;

 private:
  /// The elements of one cell and one rule share their weights, [G, width].
  struct Fit {
    ElementSubset elements;
    Variable weights;
  };

  Body body_;
  std::vector<Fit> fits_;
  Variable corners_;  ///< [E width]: Mesh::elements, with node 0 in the place of Mesh::no_node.
};

}  // namespace fempinn::detail
