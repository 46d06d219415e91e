#include <fempinn/surrogates/nodal_network.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

constexpr const char* on_nodes_array = "network/on_nodes";

std::string array_path(const std::string& group, const Graph::Node& node) {
  return node.operation == "weight" ? "weights/" + node.name : group + "/arrays/" + node.name;
}

void store_graph(const Graph& graph, const std::string& group, Model& model) {
  std::vector<double> packed = packed_nodes(graph.nodes);
  model.arrays[group + "/nodes"] = {{std::ssize(packed)}, std::move(packed)};
  for (const Graph::Node& node : graph.nodes) {
    const auto found = graph.arrays.find(node.name);
    if (node.inputs.empty() && found != graph.arrays.end())
      model.arrays[array_path(group, node)] = {found->second.shape, found->second.values};
  }
}

GraphLayer stored_graph(const ModelContext& context, const std::string& group) {
  const Model& model = context.model;
  Graph graph{unpacked_nodes(model_array(model, group + "/nodes"))};
  for (const Graph::Node& node : graph.nodes) {
    const auto found = model.arrays.find(array_path(group, node));
    if (found != model.arrays.end()) graph.arrays[node.name] = {found->second.shape, found->second.values};
  }
  return {context.engine, context.parameters, std::move(graph), model.settings.precision};
}

}  // namespace

void describe_own_network(const Case& problem, const Mesh& mesh, Index inputs, Index outputs,
                          const OwnNetwork::Fields& fields, Model& model) {
  const OwnNetwork& own = *problem.own_network;
  if (own.loss) store_graph(own.loss(fields), "loss", model);
  if (!own.network) return;
  if (own.is_on_nodes) model.arrays[on_nodes_array] = {{1}, {1}};
  const std::array extents =
      own.is_on_nodes ? std::array<Index, 3>{1, 1, mesh.node_count()} : LatticeMap::extents_of(mesh);
  store_graph(own.network({extents[0], extents[1], extents[2], inputs}, outputs), "network", model);
}

NodalNetwork::NodalNetwork(const ModelContext& context, const Mesh& mesh, Index inputs, Index outputs)
    : outputs_(outputs) {
  if (!context.model.arrays.contains(on_nodes_array)) lattice_.emplace(context.engine, mesh);
  if (context.model.settings.network == NetworkKind::custom) {
    own_.emplace(stored_graph(context, "network"));
  } else {
    built_in_ = make_network(context.parameters, "network", network_options(context.model, inputs, outputs));
  }
}

Tensor NodalNetwork::operator()(const Tensor& features) const {
  const Shape shape = features.shape();
  const Tensor image = lattice_ ? lattice_->to_lattice(features) : reshape(features, {shape[0], 1, 1, -1, shape[2]});
  const Tensor support = lattice_ && built_in_ ? lattice_->support(features.tape(), features.dtype()) : Tensor();
  const Tensor result = own_ ? (*own_)(std::array{image}) : (*built_in_)(image, support);
  if (const Shape expected = image.shape().with(-1, outputs_); result.shape() != expected)
    refuse("the network must give {}, but gives {}", expected.text(), result.shape().text());
  const Label label(features.tape(), "network's result");
  return lattice_ ? lattice_->from_lattice(result) : reshape(result, shape.with(-1, outputs_));
}

OwnLoss::OwnLoss(const ModelContext& context)
    : nodes_(context.problem.mesh.node_count() - context.problem.nodes_added) {
  if (context.model.arrays.contains("loss/nodes")) graph_.emplace(stored_graph(context, "loss"));
}

Tensor OwnLoss::operator()(std::vector<Tensor> fields) const {
  for (Tensor& field : fields) field = field ? slice(field, 1, 0, nodes_) : field;
  const Tensor value = (*graph_)(fields);
  if (value.shape().size() != 1) refuse("the loss must be one number, but it is {}", value.shape().text());
  return static_cast<double>(fields[0].shape()[0]) * cast(reshape(value, {}), DType::float64);
}

}  // namespace fempinn::detail
