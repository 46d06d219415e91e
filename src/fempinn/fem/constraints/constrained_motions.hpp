#pragma once

#include <memory>

#include <fempinn/fem/constraints/elimination.hpp>

namespace fempinn::detail {

/// The motions that strain nothing and that plain supports allow, and which of them the constraints stop. For a scalar
/// they are the levels of the parts that have neither a held node nor a film. Vectors are [N, 3].
class ConstrainedMotions {
 public:
  /// The mesh is borrowed. Only the unknown and the films of the law are read.
  ConstrainedMotions(const Mesh& mesh, const Elimination& elimination, const BodyLaw& law);
  ~ConstrainedMotions();

  /// One degree of freedom for each motion that plain supports allow.
  std::span<const Index> pins_without_constraints() const;
  /// One degree of freedom for each motion that the constraints allow too. With these held, the stiffness is regular.
  std::span<const Index> pins() const;

  /// These three concern the motions that the constraints leave free. The first refuses any but a translation.
  void require_translations(const std::string& name) const;
  void require_balanced(std::span<const double> forces, const std::string& name) const;
  void remove_mean(std::span<double> displacement) const;

  /// If no motion is left free, this adds the constraint forces that bring every part into equilibrium. They do no work
  /// on a displacement that satisfies the constraints.
  void balance(std::span<double> forces) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn::detail
