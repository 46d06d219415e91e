#pragma once

#include <memory>
#include <span>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/internal.hpp>
#include <fempinn/fem/body_law.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

namespace detail {
/// The elements of a body that have one cell, one rule and one class of law, on a tape. An element operation works on
/// one such block.
struct ElementBlock {
  std::array<Tensor, 3> tables;  ///< element_operations.hpp gives the layout.
  Tensor elements;               ///< The block's elements, in ascending order; empty if it has them all.
  ElementRule rule;
  int cell_nodes, points;
  Index element_count;
  LawClass law;
};
}  // namespace detail

/// A mesh and its elements as tables in an engine. A table is made when an operation that reads it is first recorded,
/// in that operation's precision, and gets its values in Engine::bind. Copies share their tables.
class Body {
 public:
  /// The mesh is borrowed: it has to outlive the body and Engine::bind. `poisson` is [E], or one value for all. A body
  /// without it has `full` elements, and serves only the operations that need no material.
  Body(Engine& engine, const Mesh& mesh, const ElementRule& rule = {}, std::span<const double> poisson = {});
  /// The same for an anisotropic solid or a scalar unknown. It copies the law's values.
  static Body with_law(Engine& engine, const Mesh& mesh, const BodyLaw& law, const ElementRule& rule = {});
  /// The caller has already validated the mesh for this rule.
  Body(detail::Internal, Engine& engine, const Mesh& mesh, const ElementRule& rule, const BodyLaw& law);
  Body(Engine&, Mesh&&, const ElementRule& = {}, std::span<const double> = {}) = delete;

  Engine& engine() const;
  const Mesh& mesh() const;
  const ElementRule& rule() const;
  Index node_count() const { return mesh().node_count(); }
  Index element_count() const { return mesh().element_count(); }
  bool has_material() const;
  double poisson(Index element) const;
  BodyLaw law() const;
  /// The rule's kind, or the mesh's if the rule says `listed`, as far as the element's cell and law allow that kind.
  ElementKind kind(Index element) const;

  /// Gives all elements this ratio, in the tables too. They must have had one in common, and the engine must be bound.
  void set_poisson(detail::Internal, double poisson) const;
  /// Takes the mesh's nodes as they now are, and new values of the law, for the operations of elasticity.hpp alone. No
  /// element may become anisotropic, or gain a film. The engine must be bound. It allocates only on its first call.
  void follow_mesh(detail::Internal, const BodyLaw& law) const;

  /// G, the most Gauss points of any element. One that has fewer is filled up with points of no volume.
  int point_count() const;

  /// [1, E]: the volume of each element.
  Tensor volumes(Tape& tape, DType dtype) const;
  /// [1, 1, 1, G, E]: the part of its element's volume that each Gauss point stands for.
  Tensor point_volumes(detail::Internal, Tape& tape, DType dtype) const;
  /// [1, N, 1]: one over the number of element corners at each node, and 0 at a node that has none.
  Tensor corner_shares(detail::Internal, Tape& tape, DType dtype) const;
  /// What the films add to the stiffness product of u [B, N, 3]. It is empty if there is none.
  Tensor film_product(detail::Internal, const Tensor& u) const;
  std::vector<detail::ElementBlock> blocks(detail::Internal, Tape& tape, DType dtype) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace fempinn
