#pragma once

#include <optional>

#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// The unknown of an inverse problem: the logarithm of each element's modulus over its first guess. It is a weight for
/// each element or, if the settings name a network, that network's output from the coordinates. It starts as zeros.
class ModulusField {
 public:
  /// The mesh is scaled, and borrowed.
  ModulusField(const ModelContext& context, const Mesh& mesh);

  /// [1, E] in float64.
  Tensor operator()(Tape& tape) const;

 private:
  Variable values_;
  Variable centroids_;
  std::optional<LatticeMap> lattice_;
  std::unique_ptr<Network> network_;
};

}  // namespace fempinn::detail
