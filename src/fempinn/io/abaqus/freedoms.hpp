#pragma once

#include <map>
#include <optional>

#include <fempinn/fem/constraints/constraint.hpp>
#include <fempinn/io/abaqus/sets.hpp>
#include <fempinn/io/abaqus/step.hpp>

namespace fempinn::detail {

/// What a deck's degrees of freedom mean at each node: 1 to 3 are along the axes of its *TRANSFORM, 4 to 6 are the
/// rotation of a reference node, and 11 is the temperature, as is 0 in CalculiX.
class DeckFreedoms {
 public:
  DeckFreedoms(const DeckAssembly& assembly, DeckSets& sets, Unknown unknown);

  Unknown unknown() const { return unknown_; }
  static bool is_known(std::int64_t freedom) { return freedom == 11 || (freedom >= 0 && freedom <= 6); }
  /// 3 node + axis, in the node's own axes. There is none for a rotation of a solid's node, or of the other unknown.
  std::optional<Index> dof(Index node, std::int64_t freedom) const;
  bool is_transformed(Index node) const { return transforms_.contains(node); }
  /// The unit vector that a dof is along.
  Point direction(Index dof, const Place& used_at) const;

  /// Whether an element or a constraint has the node.
  bool is_used(Index node) const { return used_[node]; }
  void mark_used(const Constraint& constraint);
  void set_rotation_node(Index reference, Index rotation);

 private:
  /// Rectangular axes, or cylindrical ones about the line from `a` to `b`.
  struct Transform {
    bool is_cylindrical;
    Point origin, a, b;
  };

  const Mesh& mesh_;
  Unknown unknown_;
  std::vector<bool> used_;
  std::map<Index, Transform> transforms_;
  std::map<Index, Index> rotation_nodes_;
};

}  // namespace fempinn::detail
