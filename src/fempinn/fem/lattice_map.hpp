#pragma once

#include <array>
#include <memory>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/fem/mesh.hpp>

namespace fempinn {

/// Carries fields between a mesh and the lattice [B, D, H, W, C] on which convolutions work. All maps are linear and
/// differentiable. Their tables are made as a Body's are, and copies share them.
///
/// A mesh that is a block by its connectivity is its own lattice. Any other lies in a background lattice of about its
/// element size: weighted averages go in, and trilinear interpolation comes out.
class LatticeMap {
 public:
  /// The mesh is borrowed: it has to outlive the map and Engine::bind.
  LatticeMap(Engine& engine, const Mesh& mesh);
  LatticeMap(Engine&, Mesh&&) = delete;

  /// D, H and W.
  const std::array<Index, 3>& extents() const;
  /// Whether the mesh is its own lattice.
  bool is_block() const;

  /// [B, N, C] to the lattice, which gets zeros away from the mesh.
  Tensor to_lattice(const Tensor& nodal) const;
  /// The lattice to [B, N, C]. Nodes that no element uses get zeros.
  Tensor from_lattice(const Tensor& image) const;

  /// The same for fields [B, E, C] with one value an element.
  Tensor elements_to_lattice(const Tensor& field) const;
  Tensor elements_from_lattice(const Tensor& image) const;

  /// [1, D, H, W, 1]: how much of the cell around each point the mesh fills; about 1 inside, 1/2 on a face, 0 outside.
  Tensor occupancy(Tape& tape, DType dtype) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace fempinn
