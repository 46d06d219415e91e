#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/freedoms.hpp>

namespace fempinn::detail {

struct DeckConstraints {
  std::vector<Constraint> exact;  ///< *EQUATION, *RIGID BODY and *COUPLING.
  std::vector<Constraint> ties;

  /// Adds the constraints to a case that has its supports. As in CalculiX, a tie leaves alone what a support or another
  /// constraint already determines.
  void add_to(Case& problem) const;
};

/// Reading the constraints changes the mesh: a tie moves its nodes onto the other surface, and a rotation gets a node
/// of its own.
DeckConstraints read_constraints(DeckAssembly& assembly, DeckSets& sets, DeckFreedoms& freedoms,
                                 const DeckAnalysis& analysis, Allowance& allowance, std::vector<std::string>& notes);

}  // namespace fempinn::detail
