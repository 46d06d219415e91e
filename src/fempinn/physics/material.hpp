// An isotropic hyperelastic material whose constants are each element's Young's modulus and Poisson's ratio.
#pragma once

#include <optional>
#include <string_view>

#include <fempinn/physics/law.hpp>

namespace fempinn {

class Material {
 public:
  /// From a struct with a `name`, and the energy of a unit of undeformed volume:
  ///
  ///     template <class Real> Real energy(const Invariants<Real>&, const Real& lambda, const Real& mu) const;
  ///
  /// Lambda and mu are Lame's constants for a Young's modulus of one, and the result is scaled by the element's
  /// modulus. Real is a Symbol. The energy and the stress must be zero at no strain.
  ///
  /// A model holds only its material's name, so a Predictor has to be given one that is not the library's. To make one
  /// the library's, put its header in physics/laws and list it in physics/material.cpp.
  template <class Own, class = decltype(Own::name)>
  Material(const Own& own)
      : law_({own.name, Kinematics::finite_strain, {"lambda", "mu"}, {}}, [&own](LawPoint& at) {
          return std::vector<Symbol>{own.energy(at.invariants, at.fields[0], at.fields[1])};
        }) {}
  /// A material made this way marks a case whose `laws` are at finite strain.
  Material(detail::Internal, Law law) : law_(std::move(law)) {}

  /// The library's material of this name, however it is capitalised or hyphenated, and none for "linear". The refusal
  /// of any other name starts with `place`.
  static std::optional<Material> named(std::string_view name, std::string_view place = "the material");

  const std::string& name() const { return law_.name(); }
  /// Its fields are lambda and mu.
  const Law& law() const { return law_; }

 private:
  Law law_;
};

}  // namespace fempinn
