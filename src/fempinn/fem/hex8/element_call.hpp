// One call of an element operation, as every back end's kernel sees it. A back end supplies only the way in which
// values travel between memory and an element.
#pragma once

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/fem/hex8/elastic_element.hpp>

namespace fempinn::detail {

/// The pieces of arithmetic that the operations come to. The plain ones are the assembly of a nodal stress on `full`
/// elements and its transpose, for which special_elements.hpp has quicker ways.
enum class ElementPass {
  stiffness,
  force,
  moments,
  plain_force,
  plain_moments,
  constant_force,
  point_force,
  point_gradient,
  integral
};

constexpr bool gives_moments(ElementPass pass) {
  return pass == ElementPass::moments || pass == ElementPass::plain_moments;
}

constexpr ElementPass general_pass(ElementPass pass) {
  if (pass == ElementPass::plain_force) return ElementPass::force;
  return pass == ElementPass::plain_moments ? ElementPass::moments : pass;
}

/// Calls `visit` with the pass as a compile-time constant.
template <ElementPass candidate = ElementPass::stiffness, class Visitor>
auto with_pass(ElementPass pass, const Visitor& visit) {
  if constexpr (candidate != ElementPass::integral) {
    if (pass != candidate) return with_pass<ElementPass{static_cast<int>(candidate) + 1}>(pass, visit);
  }
  return visit(std::integral_constant<ElementPass, candidate>{});
}

template <class T>
struct ElementCall {
  ElementForm form;
  Quadrature<T> quadrature;
  ElementPass pass;
  bool is_work;
  int property_rows;
  Index samples, nodes, elements;
  /// The number of values per sample in each operand and in the result; 0 for a weight that all samples share.
  Index first_stride, second_stride = 0, result_stride;

  const T* properties = nullptr;
  const std::int32_t* connectivity = nullptr;
  const std::int32_t* node_offsets = nullptr;
  const std::int32_t* node_corners = nullptr;
  const T* first = nullptr;
  const T* second = nullptr;  ///< Null if there is no weight.
  T* result = nullptr;

  explicit ElementCall(const KernelRequest& request)
      : form(request.attributes.as<ElementForm>()),
        quadrature(form.rule.gauss_order),
        is_work(request.operation == &element_work_operation),
        property_rows(static_cast<int>(request.inputs[element_input::properties].shape[1])),
        samples(request.output.shape[0]),
        first_stride(request.inputs[element_input::first].shape.inner(0)),
        result_stride(request.output.shape.inner(0)),
        has_second_(request.inputs.size() > element_input::second) {
    const bool transposed = request.operation == &element_strain_operation;
    if (form.field == Field::displacement) {
      pass = ElementPass::stiffness;
    } else if (form.field == Field::point) {
      pass = transposed ? ElementPass::point_gradient : ElementPass::point_force;
    } else if (form.field == Field::element) {
      pass = transposed ? ElementPass::integral : ElementPass::constant_force;
    } else if (form.field == Field::nodal && form.rule.kind == ElementKind::full && !form.elastic) {
      pass = transposed ? ElementPass::plain_moments : ElementPass::plain_force;
    } else {
      pass = transposed ? ElementPass::moments : ElementPass::force;
    }
    const Shape& displacement = transposed ? request.inputs[element_input::first].shape
                                : is_work  ? request.inputs[element_input::second].shape
                                           : request.output.shape;
    nodes = displacement[1];
    elements = (request.inputs[element_input::incidence].shape.size() - nodes - 1) / 8;
    if (has_second_ && request.inputs[element_input::second].shape[0] > 1) {
      second_stride = request.inputs[element_input::second].shape.inner(0);
    }
  }

  /// Whether elements add their results at their nodes, rather than each having its own.
  bool assembles() const {
    if (pass == ElementPass::moments) return form.field != Field::corner;
    return !is_work && pass != ElementPass::integral && pass != ElementPass::point_gradient;
  }

  ElementCall bound_to(const Buffers& buffers) const {
    ElementCall call = *this;
    call.properties = buffers.input<T>(element_input::properties);
    call.connectivity = buffers.input<std::int32_t>(element_input::connectivity);
    call.node_offsets = buffers.input<std::int32_t>(element_input::incidence);
    call.node_corners = call.node_offsets + nodes + 1;
    call.first = buffers.input<T>(element_input::first);
    call.second = has_second_ ? buffers.input<T>(element_input::second) : nullptr;
    call.result = buffers.result<T>();
    return call;
  }

  /// The summary of the block that holds this element.
  FEMPINN_PORTABLE BlockSummary summary(Index element) const {
    const std::int32_t* row =
        connectivity + (element & -element_block) * connectivity_rows + summary_row * element_block;
    return {row[0], row[1], row[2], row[3]};
  }

 private:
  bool has_second_;
};

/// These two convert an element's corner tensors to its row of a corner field, and back.
template <class Real>
FEMPINN_PORTABLE SmallVector<Real, 48> flattened(const Octet<Voigt<Real>>& corners) {
  SmallVector<Real, 48> row;
  FEMPINN_UNROLL
  for (int k = 0; k < 48; ++k) row[k] = corners[k / 6][k % 6];
  return row;
}

template <class Real>
FEMPINN_PORTABLE Octet<Voigt<Real>> by_corner(const SmallVector<Real, 48>& row) {
  Octet<Voigt<Real>> corners;
  FEMPINN_UNROLL
  for (int k = 0; k < 48; ++k) corners[k / 6][k % 6] = row[k];
  return corners;
}

/// Evaluates the elements of `lanes`, from `element` on, for one sample and a general pass. For fields of `width`
/// values, Lanes has:
///
///     read_corners<width>(nodal)       read_element<width>(field)
///     assemble(nodal, corner values)   write_element(field, values)
template <ElementPass pass, class Real, class T, class Lanes>
FEMPINN_PORTABLE void evaluate_elements(const ElementCall<T>& call, Index sample, Index element, const Lanes& lanes) {
  const T* first = call.first + sample * call.first_stride;
  const T* second = call.second + sample * call.second_stride;
  T* result = call.result + sample * call.result_stride;
  const ElasticElement<Real, T> hex(call.properties + table_column(element, call.property_rows), call.form,
                                    call.quadrature);
  const Real weight = second && !call.is_work ? lanes.template read_element<1>(second)[0] : Real{} + T(1);

  if constexpr (pass == ElementPass::moments) {
    const auto corners = to_corners(weight * hex.moments(to_modes(lanes.template read_corners<3>(first))));
    if (call.form.field != Field::corner) return lanes.assemble(result, corners);
    lanes.write_element(result, flattened(corners));
  } else if constexpr (pass == ElementPass::integral) {
    lanes.write_element(result, weight * hex.integral(to_modes(lanes.template read_corners<3>(first))));
  } else if constexpr (pass == ElementPass::point_gradient) {
    const Octet<Vec3<Real>> u = to_modes(lanes.template read_corners<3>(first));
    const Index component = call.quadrature.count * call.elements;
    for (const auto& point : call.quadrature) {
      const Triad<Real> gradient = hex.gradient(u, point);
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k)
        lanes.write_element(result + k * component, SmallVector<Real, 1>{gradient[k / 3][k % 3]});
      result += call.elements;
    }
  } else if constexpr (pass == ElementPass::point_force) {
    const Index component = call.quadrature.count * call.elements;
    Octet<Vec3<Real>> force{};
    for (const auto& point : call.quadrature) {
      Triad<Real> stress;
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) stress[k / 3][k % 3] = lanes.template read_element<1>(first + k * component)[0];
      hex.add_point_force(force, point, stress);
      first += call.elements;
    }
    lanes.assemble(result, to_corners(force));
  } else {
    Octet<Vec3<Real>> force;
    if constexpr (pass == ElementPass::stiffness) {
      force = hex.stiffness_product(to_modes(lanes.template read_corners<3>(first)));
    } else if constexpr (pass == ElementPass::constant_force) {
      force = hex.force(lanes.template read_element<6>(first));
    } else {
      force = hex.force(to_modes(call.form.field == Field::corner ? by_corner(lanes.template read_element<48>(first))
                                                                  : lanes.template read_corners<6>(first)));
    }
    if (!call.is_work) return lanes.assemble(result, to_corners(weight * force));

    const Octet<Vec3<Real>> v = to_modes(lanes.template read_corners<3>(second));
    SmallVector<Real, 1> work{};
    FEMPINN_UNROLL
    for (int mode = 1; mode < 8; ++mode) work[0] += dot(force[mode], v[mode]);
    lanes.write_element(result, work);
  }
}

}  // namespace fempinn::detail
