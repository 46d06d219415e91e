// The networks and the losses that see fields at the nodes, the user's own among them.
#pragma once

#include <fempinn/case/own_network.hpp>
#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// Gives the model the graphs of the case's OwnNetwork. `mesh` is as NodalNetwork will have it.
void describe_own_network(const Case& problem, const Mesh& mesh, Index inputs, Index outputs,
                          const OwnNetwork::Fields& fields, Model& model);

/// The model's network, from [B, N, inputs] to [B, N, outputs].
class NodalNetwork {
 public:
  /// The mesh is borrowed.
  NodalNetwork(const ModelContext& context, const Mesh& mesh, Index inputs, Index outputs);
  Tensor operator()(const Tensor& features) const;

 private:
  Index outputs_;
  std::optional<LatticeMap> lattice_;
  std::unique_ptr<Network> built_in_;
  std::optional<GraphLayer> own_;
};

/// The user's further loss, if there is one.
class OwnLoss {
 public:
  explicit OwnLoss(const ModelContext& context);

  explicit operator bool() const { return graph_.has_value(); }
  bool reads(int field) const { return graph_->reads(field); }
  /// The sum over the batch, in float64. It leaves out the nodes that the user's mesh lacks.
  Tensor operator()(std::vector<Tensor> fields) const;

 private:
  Index nodes_;
  std::optional<GraphLayer> graph_;
};

}  // namespace fempinn::detail
