// A network as data, so that one which was written in another language can be trained, stored and predicted with.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <fempinn/nn/parameters.hpp>

namespace fempinn {

/// Records an operation by its name. Its `numbers` are the arguments that are no tensors, in the order of its function.
/// graph_operations.cpp has the list.
Tensor apply_operation(std::string_view name, std::span<const Tensor> inputs, std::span<const double> numbers);

struct Graph {
  /// An operation, or a leaf: "input", whose number tells which; or a "weight", "values" or "indices" that has the
  /// array of its `name`. Only weights are trained.
  struct Node {
    std::string operation;
    std::vector<int> inputs;  ///< Earlier nodes.
    std::vector<double> numbers;
    /// What each number grows by with each sample in the batch, which is the first axis of the first input.
    std::vector<double> per_sample;
    std::string name;
  };
  struct Array {
    Shape shape;
    std::vector<double> values;
  };

  std::vector<Node> nodes;  ///< The last gives the result.
  std::map<std::string, Array> arrays;
};

/// The nodes as one list of numbers, and the way back, which refuses a list that is not of nodes.
std::vector<double> packed_nodes(std::span<const Graph::Node> nodes);
std::vector<Graph::Node> unpacked_nodes(std::span<const double> packed);

/// A graph in an engine.
class GraphLayer {
 public:
  /// Its weights are added to `parameters` under their own names, and start with the graph's values.
  GraphLayer(Engine& engine, Parameters& parameters, Graph graph, DType dtype);

  bool reads(int input) const;
  /// An input that it never `reads` may be empty, but for the first.
  Tensor operator()(std::span<const Tensor> inputs) const;

 private:
  std::vector<Graph::Node> nodes_;
  std::map<std::string, Variable> variables_;
  DType dtype_;
};

}  // namespace fempinn
