// The three passes that training and solving spend their time in, by elements made for the purpose.
#pragma once

#include <fempinn/fem/hex8/affine_element.hpp>
#include <fempinn/fem/hex8/element_call.hpp>
#include <fempinn/fem/hex8/factorised_element.hpp>

namespace fempinn::detail {

constexpr bool has_special_elements(ElementPass pass) {
  return pass == ElementPass::stiffness || pass != general_pass(pass);
}

/// In a block whose summary says that it is affine.
template <class T>
bool suits_affine_element(const ElementCall<T>& call) {
  return call.form.rule.gauss_order > 1 && call.form.rule.kind != ElementKind::listed;
}

template <class T>
bool suits_factorised_element(const ElementCall<T>& call) {
  return call.form.rule.kind == ElementKind::full && call.form.rule.gauss_order == 2;
}

/// As evaluate_elements, with the properties of the elements from `original` on.
template <ElementPass pass, template <class, class> class Element, class Real, class T, class Lanes, class... Options>
FEMPINN_PORTABLE void evaluate_special_elements(const ElementCall<T>& call, Index sample, Index original,
                                                const Lanes& lanes, Options... options) {
  constexpr int width = pass == ElementPass::plain_force ? 6 : 3;
  const auto values = lanes.template read_corners<width>(call.first + sample * call.first_stride);
  const T* second = call.second + sample * call.second_stride;
  const Real weight = call.second && !call.is_work ? lanes.template read_element<1>(second)[0] : Real{} + T(1);
  const Element<Real, T> hex({call.properties + table_column(original, call.property_rows)}, weight, options...);
  T* result = call.result + sample * call.result_stride;
  if constexpr (pass == ElementPass::plain_moments) {
    lanes.assemble(result, hex.moments(values));
  } else {
    Octet<Vec3<Real>> force;
    if constexpr (pass == ElementPass::stiffness) {
      force = hex.stiffness_product(values);
    } else {
      force = hex.force(values);
    }
    if (!call.is_work) return lanes.assemble(result, force);

    // The forces are in balance, so taking out the first corner's motion changes nothing but the rounding.
    const Octet<Vec3<Real>> v = lanes.template read_corners<3>(second);
    SmallVector<Real, 1> work{};
    FEMPINN_UNROLL
    for (int corner = 1; corner < 8; ++corner) work[0] += dot(force[corner], v[corner] - v[0]);
    lanes.write_element(result, work);
  }
}

}  // namespace fempinn::detail
