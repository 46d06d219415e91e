#pragma once

#include <fempinn/parametric/sampled/law_part.hpp>
#include <fempinn/parametric/sampled/part.hpp>

namespace fempinn::detail {

/// Recovers the fields that the outputs read, from the elements around their nodes. It allocates only on its first
/// call.
class OutputPatch {
 public:
  /// Both are borrowed.
  OutputPatch(const Domain& domain, const SampledBasis& basis);

  SampleResult recover(PointScope& scope, const ReducedSolution& solution);

 private:
  void record(const SampledBasis& basis);
  void evaluate(PointScope& scope, const ReducedSolution& solution);
  void recover_stresses();
  void recover_reactions(const ReducedSolution& solution);

  const Domain& domain_;
  Engine engine_;
  /// The patch is a Part or a LawPart, or neither if the outputs read only displacements.
  std::optional<Part> part_;
  std::optional<LawPart> law_part_;
  DenseMatrix law_modes_;
  Variable coordinates_, corner_stress_, forces_;
  Program program_{};
  DenseMatrix displacement_rows_;
  std::vector<Index> corners_, reaction_dofs_;  ///< Places in the part of the domain's sides and reaction shares.
  DenseVector displacements_, nodal_, corner_values_, force_values_, reactions_;
  ProbedFields fields_;
};

}  // namespace fempinn::detail
