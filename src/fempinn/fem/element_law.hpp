// One element's part of a BodyLaw.
#pragma once

#include <algorithm>

#include <fempinn/fem/body_law.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {

inline bool has_tensor(const BodyLaw& law, Index element) {
  return !law.anisotropy.empty() && law.anisotropy[tensor_entries * element] != 0;
}

inline LawClass class_of(const BodyLaw& law, Index element) {
  if (law.unknown == Unknown::scalar) return LawClass::conduction;
  return has_tensor(law, element) ? LawClass::anisotropic : LawClass::isotropic;
}

inline double poisson_of(const BodyLaw& law, Index element) {
  return law.poisson.empty() ? 0 : law.poisson[law.poisson.size() == 1 ? 0 : element];
}

inline UnitTensor isotropic_tensor(Unknown unknown, double poisson) {
  UnitTensor tensor{};
  const auto [lambda, mu] = unit_material(poisson);
  for (int i = 0; i < 3; ++i) {
    if (unknown == Unknown::scalar) {
      tensor[tensor_place(gradient_slots[i], gradient_slots[i])] = 1;
      continue;
    }
    for (int j = 0; j <= i; ++j) tensor[tensor_place(i, j)] = lambda + (i == j ? 2 * mu : 0);
    tensor[tensor_place(3 + i, 3 + i)] = mu;
  }
  return tensor;
}

inline UnitTensor tensor_of(const BodyLaw& law, Index element) {
  if (!has_tensor(law, element)) return isotropic_tensor(law.unknown, poisson_of(law, element));
  UnitTensor tensor;
  std::copy_n(&law.anisotropy[tensor_entries * element], tensor_entries, tensor.begin());
  return tensor;
}

/// A scalar does not lock. An anisotropic solid has no dilatation that stands apart from its other strains, so its
/// incompatible modes go without the projection.
inline ElementKind kind_under(const BodyLaw& law, const Mesh& mesh, const ElementRule& rule, Index element) {
  const ElementKind kind = element_kind_of(mesh, rule, element);
  if (law.unknown == Unknown::scalar) return kind == ElementKind::reduced ? kind : ElementKind::full;
  return kind == ElementKind::enhanced && has_tensor(law, element) ? ElementKind::incompatible : kind;
}

}  // namespace fempinn::detail
