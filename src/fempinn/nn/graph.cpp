#include <fempinn/nn/graph.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {

std::vector<double> packed_nodes(std::span<const Graph::Node> nodes) {
  std::vector<double> packed;
  const auto add = [&](const auto& list) {
    packed.push_back(static_cast<double>(list.size()));
    packed.insert(packed.end(), list.begin(), list.end());
  };
  for (const Graph::Node& node : nodes) {
    add(node.operation);
    add(node.inputs);
    add(node.numbers);
    add(node.per_sample);
    add(node.name);
  }
  return packed;
}

std::vector<Graph::Node> unpacked_nodes(std::span<const double> packed) {
  const auto take = [&](auto& list, double largest) {
    const auto is_in_range = [&](double value) { return std::abs(value) <= largest; };
    if (packed.empty() || !(packed[0] >= 0 && packed[0] < static_cast<double>(packed.size())))
      detail::refuse("the graph of the network ends within a node");
    const std::span own = packed.subspan(1, static_cast<std::size_t>(packed[0]));
    if (!std::ranges::all_of(own, is_in_range)) detail::refuse("the graph of the network has a number out of range");
    for (const double value : own) list.push_back(static_cast<std::decay_t<decltype(list[0])>>(value));
    packed = packed.subspan(1 + own.size());
  };
  std::vector<Graph::Node> nodes;
  while (!packed.empty()) {
    Graph::Node& node = nodes.emplace_back();
    take(node.operation, 127);
    take(node.inputs, 1e9);
    take(node.numbers, INFINITY);
    take(node.per_sample, INFINITY);
    take(node.name, 127);
  }
  return nodes;
}

GraphLayer::GraphLayer(Engine& engine, Parameters& parameters, Graph graph, DType dtype)
    : nodes_(std::move(graph.nodes)), dtype_(dtype) {
  if (nodes_.empty()) detail::refuse("the graph of the network is empty");
  for (int place = 0; place < std::ssize(nodes_); ++place) {
    const Graph::Node& node = nodes_[place];
    if (node.per_sample.size() != node.numbers.size() ||
        std::ranges::any_of(node.inputs, [&](int input) { return input < 0 || input >= place; })) {
      detail::refuse("node {} of the network's graph, a '{}', is not well formed", place, node.operation);
    }
    const bool is_weight = node.operation == "weight", is_indices = node.operation == "indices";
    if (!(is_weight || is_indices || node.operation == "values") || variables_.contains(node.name)) continue;
    const auto found = graph.arrays.find(node.name);
    if (found == graph.arrays.end() || std::ssize(found->second.values) != found->second.shape.size())
      detail::refuse("the network's graph has no array '{}'", node.name);
    const auto& [shape, values] = found->second;
    if (const Variable shared = is_weight ? parameters.find(node.name) : Variable()) {
      variables_.emplace(node.name, shared);
      continue;
    }
    const Variable variable = is_weight
                                  ? parameters.add(node.name, shape, 0)
                                  : engine.variable(node.name, Role::data, shape, is_indices ? DType::int32 : dtype);
    variables_.emplace(node.name, variable);
    if (!is_indices) {
      variable.write(values);
      continue;
    }
    std::vector<std::int32_t> indices(values.size());
    std::ranges::transform(values, indices.begin(),
                           [](double index) { return index >= 0 && index < 0x1p31 ? static_cast<int>(index) : -1; });
    variable.write(indices);
  }
}

bool GraphLayer::reads(int input) const {
  return std::ranges::any_of(nodes_, [&](const Graph::Node& node) {
    return node.operation == "input" && node.numbers == std::vector<double>{static_cast<double>(input)};
  });
}

Tensor GraphLayer::operator()(std::span<const Tensor> inputs) const {
  Tape& tape = inputs[0].tape();
  const auto batch = static_cast<double>(inputs[0].shape()[0]);
  std::vector<Tensor> values, operands;
  std::vector<double> numbers;
  for (const Graph::Node& node : nodes_) {
    operands.clear();
    for (const int input : node.inputs) operands.push_back(values[input]);
    numbers = node.numbers;
    for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] += batch * node.per_sample[k];
    if (node.operation == "input") {
      if (numbers.size() != 1 || !(numbers[0] >= 0 && numbers[0] < static_cast<double>(inputs.size())))
        detail::refuse("the network's graph reads an input beyond the {} that it is given", inputs.size());
      values.push_back(cast(inputs[static_cast<std::size_t>(numbers[0])], dtype_));
    } else if (node.inputs.empty() && variables_.contains(node.name)) {
      values.push_back(tape.read(variables_.at(node.name)));
    } else {
      const Label label(tape, node.name.empty() ? "network" : node.name.c_str());
      values.push_back(apply_operation(node.operation, operands, numbers));
    }
  }
  return values.back();
}

}  // namespace fempinn
