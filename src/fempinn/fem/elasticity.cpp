#include <fempinn/fem/elasticity.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/element_operations.hpp>

namespace fempinn {
namespace detail {
namespace {

/// The form a(x, v, w) of element_operations.hpp on one body.
struct FormOnTape {
  std::array<Tensor, 3> tables;
  ElementForm form;
  Index nodes, elements;

  Tensor force(const Tensor& x, const Tensor& w) const { return record(element_force_operation, x, w, {nodes, 3}); }

  Tensor strain(const Tensor& v, const Tensor& w) const {
    if (form.field == Field::displacement) return force(v, w);
    if (form.field == Field::point) {
      const Index order = form.rule.gauss_order;
      return record(element_strain_operation, v, w, {3, 3, order * order * order, elements});
    }
    if (form.field == Field::corner) return record(element_strain_operation, v, w, {elements, 8, 6});
    return record(element_strain_operation, v, w, {form.field == Field::element ? elements : nodes, 6});
  }

  Tensor work(const Tensor& x, const Tensor& v) const { return record(element_work_operation, x, v, {elements}); }

  Tensor record(const Operation& operation, const Tensor& first, const Tensor& second, const Shape& sample) const {
    TensorType type{{first.shape()[0]}, first.dtype()};
    for (const Index extent : sample) type.shape.append(extent);
    const std::array inputs{tables[0], tables[1], tables[2], first, second};
    return first.tape().record(operation, std::span(inputs).first(second ? 5 : 4), type, Attributes(form));
  }
};

FormOnTape recorded_form(const Adjoint& adjoint, const Tensor& displacement) {
  const Index nodes = displacement.shape()[1];
  const Index elements = (adjoint.inputs[element_input::incidence].shape().size() - nodes - 1) / 8;
  return {
      {adjoint.inputs[0], adjoint.inputs[1], adjoint.inputs[2]}, adjoint.attributes.as<ElementForm>(), nodes, elements};
}

Tensor recorded_weight(const Adjoint& adjoint) {
  return adjoint.inputs.size() > element_input::second ? adjoint.inputs[element_input::second] : Tensor{};
}

Tensor summed_like_weight(const Tensor& work, const Tensor& weight) {
  return work.shape() == weight.shape() ? work : sum(work, 0, Keep::axes);
}

Tensor element_force_derivative(const Adjoint& adjoint, int input) {
  const FormOnTape form = recorded_form(adjoint, adjoint.gradient);
  const Tensor &x = adjoint.inputs[element_input::first], w = recorded_weight(adjoint);
  if (input == element_input::first) return form.strain(adjoint.gradient, w);
  return input == element_input::second ? summed_like_weight(form.work(x, adjoint.gradient), w) : Tensor{};
}

Tensor element_strain_derivative(const Adjoint& adjoint, int input) {
  const Tensor &v = adjoint.inputs[element_input::first], w = recorded_weight(adjoint);
  const FormOnTape form = recorded_form(adjoint, v);
  if (input == element_input::first) return form.force(adjoint.gradient, w);
  return input == element_input::second ? summed_like_weight(form.work(adjoint.gradient, v), w) : Tensor{};
}

Tensor element_work_derivative(const Adjoint& adjoint, int input) {
  const Tensor &x = adjoint.inputs[element_input::first], &v = adjoint.inputs[element_input::second];
  const FormOnTape form = recorded_form(adjoint, v);
  if (input == element_input::first) return form.strain(v, adjoint.gradient);
  return input == element_input::second ? form.force(x, adjoint.gradient) : Tensor{};
}

double element_cost(std::span<const TensorType> inputs, const TensorType& output) {
  constexpr double flops_an_element = 2500;
  return flops_an_element * static_cast<double>(output.shape[0] * inputs[0].shape[0] * element_block);
}

/// Checks the operands of the function `name`: a field [B, rows, width] and perhaps a weight.
FormOnTape checked_form(const char* name, const Body& body, Field field, bool elastic, const Tensor& values, Index rows,
                        Index width, const Tensor& weight) {
  const TensorType type = values.type();
  if (type.shape.rank() != 3 || type.shape[1] != rows || type.shape[2] != width || type.dtype == DType::int32) {
    refuse("{}: expected floating-point values [B, {}, {}], but got {} {}", name, rows, width, name_of(type.dtype),
           type.shape.text());
  }
  const Index elements = body.element_count();
  if (weight && weight.type() != TensorType{{type.shape[0], elements}, type.dtype} &&
      weight.type() != TensorType{{1, elements}, type.dtype}) {
    refuse("{}: expected {} values [{} or 1, {}] by element, but got {} {}", name, name_of(type.dtype), type.shape[0],
           elements, name_of(weight.dtype()), weight.shape().text());
  }
  if (elastic && !body.has_material()) refuse("{}: the body has no Poisson's ratio", name);
  return {body.tables(detail::Internal(), values.tape(), type.dtype),
          {body.rule(), field, elastic},
          body.node_count(),
          elements};
}

FormOnTape displacement_form(const char* name, const Body& body, Field field, bool elastic, const Tensor& u,
                             const Tensor& weight = {}) {
  return checked_form(name, body, field, elastic, u, body.node_count(), 3, weight);
}

FormOnTape point_form(const Body& body, const Tensor& values) {
  return {body.tables(detail::Internal(), values.tape(), values.dtype()),
          {{ElementKind::full, body.rule().gauss_order}, Field::point, 0},
          body.node_count(),
          body.element_count()};
}

}  // namespace

const Operation element_force_operation{"element_force", element_force_derivative, element_cost};
const Operation element_strain_operation{"element_strain", element_strain_derivative, element_cost};
const Operation element_work_operation{"element_work", element_work_derivative, element_cost};

}  // namespace detail

using detail::checked_form;
using detail::displacement_form;
using detail::Field;

Tensor internal_force(const Body& body, const Tensor& nodal_stress, const Tensor& weight) {
  return checked_form("internal_force", body, Field::nodal, false, nodal_stress, body.node_count(), 6, weight)
      .force(nodal_stress, weight);
}

Tensor strain_moments(const Body& body, const Tensor& u, const Tensor& weight) {
  return displacement_form("strain_moments", body, Field::nodal, false, u, weight).strain(u, weight);
}

Tensor element_stress_force(const Body& body, const Tensor& element_stress, const Tensor& weight) {
  return checked_form("element_stress_force", body, Field::element, false, element_stress, body.element_count(), 6,
                      weight)
      .force(element_stress, weight);
}

Tensor element_strain(const Body& body, const Tensor& u) {
  const auto form = displacement_form("element_strain", body, Field::element, false, u);
  return form.strain(u, 1 / body.volumes(u.tape(), u.dtype()));
}

Tensor element_stress(const Body& body, const Tensor& u, const Tensor& young) {
  const auto form = displacement_form("element_stress", body, Field::element, true, u, young);
  const Tensor volumes = body.volumes(u.tape(), u.dtype());
  return form.strain(u, young ? young / volumes : 1 / volumes);
}

Tensor stiffness_product(const Body& body, const Tensor& u, const Tensor& young) {
  return displacement_form("stiffness_product", body, Field::displacement, true, u, young).force(u, young);
}

Tensor element_energy(const Body& body, const Tensor& u, const Tensor& v) {
  if (u.type() != v.type()) {
    detail::refuse("element_energy: the displacements are {} {} and {} {}", name_of(u.dtype()), u.shape().text(),
                   name_of(v.dtype()), v.shape().text());
  }
  return displacement_form("element_energy", body, Field::displacement, true, u).work(u, v);
}

Tensor recovered_stress(const Body& body, const Tensor& u, const Tensor& young) {
  const auto form = displacement_form("recovered_stress", body, Field::recovered, true, u, young);
  const Tensor total = form.strain(u, young);
  return total * body.corner_shares(detail::Internal(), u.tape(), u.dtype());
}

Tensor corner_stress(const Body& body, const Tensor& u, const Tensor& young) {
  return displacement_form("corner_stress", body, Field::corner, true, u, young).strain(u, young);
}

Tensor point_gradient(const Body& body, const Tensor& u) {
  displacement_form("point_gradient", body, Field::point, false, u);
  return detail::point_form(body, u).strain(u, {});
}

Tensor point_stress_force(const Body& body, const Tensor& stress, const Tensor& weight) {
  Tensor volumes = body.point_volumes(detail::Internal(), stress.tape(), stress.dtype());
  const Shape shape = stress.shape();
  if (shape.rank() != 5 || shape.with(0, 1) != volumes.shape().with(1, 3).with(2, 3)) {
    detail::refuse("point_stress_force: expected stresses [B, 3, 3, {}, {}], but got {}", volumes.shape()[3],
                   body.element_count(), shape.text());
  }
  if (weight) volumes = volumes * reshape(weight, {-1, 1, 1, 1, body.element_count()});
  return detail::point_form(body, stress).force(volumes * stress, {});
}

Tensor von_mises(const Tensor& stress) {
  if (stress.shape().rank() == 0 || stress.shape()[-1] != 6) {
    detail::refuse("von_mises: expected stresses [..., 6], but got {}", stress.shape().text());
  }
  const Tensor normal = slice(stress, -1, 0, 3), shear = slice(stress, -1, 3, 6);
  const Tensor deviator = normal - mean(normal, -1, Keep::axes);
  return sqrt(sum(1.5 * square(deviator) + 3 * square(shear), -1));
}

}  // namespace fempinn
