// Nested dissection: the order of elimination, and so the structure of a Cholesky factor.
#pragma once

#include <optional>

#include <fempinn/linalg/grid.hpp>

namespace fempinn::detail {

/// A factor works on triples of unknowns, of which a node has width / 3; a scalar is filled up to one. A slot is a
/// place in the order of elimination. A supernode is a separator or a leaf: a run of slots, of even length, whose
/// columns of the factor are dense.
struct Dissection {
  std::vector<std::int32_t> triples;  ///< By slot; -1 in a slot that only makes a length even.
  std::vector<std::int32_t> slots;    ///< By triple; -1 for one with no unknowns.
  std::vector<std::int32_t> owners;   ///< By slot: its supernode.
  std::vector<std::int32_t> firsts;   ///< [supernodes + 1]: the first slot of each.
  Pattern boundaries;                 ///< By supernode: the later slots that it is coupled to, ascending.
  /// The supernodes of each level, from the leaves up. Those of one level are not coupled to each other.
  Pattern levels;

  Index slot_count() const { return static_cast<Index>(triples.size()); }
  Index size(Index supernode) const { return firsts[supernode + 1] - firsts[supernode]; }
};

struct FactorCost {
  double values = 0;
  double multiply_adds = 0;
};

FactorCost cost_of(const Dissection& dissection);

/// Returns nothing if the factor is not `affordable`, which for a large grid is found out without ordering it.
std::optional<Dissection> dissect(const Grid& grid, FunctionRef<bool(const FactorCost&)> affordable);

}  // namespace fempinn::detail
