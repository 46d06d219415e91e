#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <fempinn/nn/graph.hpp>

namespace fempinn {

/// A network, a further loss, or both, for `energy` or `equilibrium`. Their sizes follow from the mesh that is solved,
/// so a run asks for their graphs. The model keeps those.
struct OwnNetwork {
  /// The names of fields, in the order of a graph's inputs, and the shapes of one sample of each.
  using Fields = std::vector<std::pair<std::string, Shape>>;

  /// Makes the graph from images [B, D, H, W, C] to [B, D, H, W, outputs]. `image` is the shape of one image.
  std::function<Graph(const Shape& image, Index outputs)> network;
  /// Makes the graph from the predicted fields of a batch, in the case's units, to one number: a mean over its samples.
  std::function<Graph(const Fields& fields)> loss;
  /// Whether an image is the list of the nodes, [1, 1, N, C], and not a lattice.
  bool is_on_nodes = false;
  /// A run resumes only from a checkpoint that had the same description.
  std::string description;
};

}  // namespace fempinn
