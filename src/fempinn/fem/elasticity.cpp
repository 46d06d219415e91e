#include <fempinn/fem/elasticity.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/element_operations.hpp>

namespace fempinn {
namespace detail {
namespace {

/// The form a(x, v, w) of element_operations.hpp on one block of elements.
struct FormOnTape {
  std::array<Tensor, 3> tables;
  ElementForm form;

  Tensor force(const Tensor& x, const Tensor& w) const {
    return record(element_force_operation, x, w, {form.nodes, 3});
  }

  Tensor strain(const Tensor& v, const Tensor& w) const {
    if (form.field == Field::displacement) return force(v, w);
    if (form.field == Field::point) return record(element_strain_operation, v, w, {3, 3, form.points, form.elements});
    if (form.field == Field::corner) return record(element_strain_operation, v, w, {form.elements, form.cell_nodes, 6});
    return record(element_strain_operation, v, w, {form.field == Field::element ? form.elements : form.nodes, 6});
  }

  Tensor work(const Tensor& x, const Tensor& v) const { return record(element_work_operation, x, v, {form.elements}); }

  Tensor record(const Operation& operation, const Tensor& first, const Tensor& second, const Shape& sample) const {
    TensorType type{{first.shape()[0]}, first.dtype()};
    for (const Index extent : sample) type.shape.append(extent);
    const std::array inputs{tables[0], tables[1], tables[2], first, second};
    return first.tape().record(operation, std::span(inputs).first(second ? 5 : 4), type, Attributes(form));
  }
};

FormOnTape recorded_form(const Adjoint& adjoint) {
  return {{adjoint.inputs[0], adjoint.inputs[1], adjoint.inputs[2]}, adjoint.attributes.as<ElementForm>()};
}

Tensor recorded_weight(const Adjoint& adjoint) {
  return adjoint.inputs.size() > element_input::second ? adjoint.inputs[element_input::second] : Tensor{};
}

Tensor summed_like_weight(const Tensor& work, const Tensor& weight) {
  return work.shape() == weight.shape() ? work : sum(work, 0, Keep::axes);
}

Tensor element_force_derivative(const Adjoint& adjoint, int input) {
  const FormOnTape form = recorded_form(adjoint);
  const Tensor &x = adjoint.inputs[element_input::first], w = recorded_weight(adjoint);
  if (input == element_input::first) return form.strain(adjoint.gradient, w);
  return input == element_input::second ? summed_like_weight(form.work(x, adjoint.gradient), w) : Tensor{};
}

Tensor element_strain_derivative(const Adjoint& adjoint, int input) {
  const Tensor &v = adjoint.inputs[element_input::first], w = recorded_weight(adjoint);
  const FormOnTape form = recorded_form(adjoint);
  if (input == element_input::first) return form.force(adjoint.gradient, w);
  return input == element_input::second ? summed_like_weight(form.work(adjoint.gradient, v), w) : Tensor{};
}

Tensor element_work_derivative(const Adjoint& adjoint, int input) {
  const Tensor &x = adjoint.inputs[element_input::first], &v = adjoint.inputs[element_input::second];
  const FormOnTape form = recorded_form(adjoint);
  if (input == element_input::first) return form.strain(v, adjoint.gradient);
  return input == element_input::second ? form.force(x, adjoint.gradient) : Tensor{};
}

double element_cost(std::span<const TensorType> inputs, const TensorType& output) {
  constexpr double flops_an_element = 2500;
  return flops_an_element *
         static_cast<double>(output.shape[0] * inputs[element_input::connectivity].shape[0] * element_block);
}

/// The sum of the forms of a body's blocks. A field by element is as wide as the largest cell needs, and filled up with
/// zeros for the others.
class BodyForm {
 public:
  BodyForm(const Body& body, Field field, bool elastic, const Tensor& like)
      : body_(body), field_(field), elastic_(elastic), blocks_(body.blocks(Internal(), like.tape(), like.dtype())) {}

  Tensor force(const Tensor& x, const Tensor& w) const {
    return sum_over_blocks(
        [&](const ElementBlock& block) { return form_of(block).force(own_field(block, x), own(block, w, 1)); });
  }

  Tensor strain(const Tensor& v, const Tensor& w) const {
    return sum_over_blocks([&](const ElementBlock& block) {
      const Tensor part = form_of(block).strain(v, own(block, w, 1));
      if (!is_by_element()) return part;
      const Index missing = width() - width_of(block);
      if (missing == 0) return spread(block, part, element_axis());
      const Tensor zeros = part.tape().constant(0, part.dtype(), part.shape().with(width_axis(), missing));
      return spread(block, concatenate({part, zeros}, width_axis()), element_axis());
    });
  }

  Tensor work(const Tensor& x, const Tensor& v) const {
    return sum_over_blocks(
        [&](const ElementBlock& block) { return spread(block, form_of(block).work(own_field(block, x), v), 1); });
  }

 private:
  template <class Term>
  Tensor sum_over_blocks(const Term& term) const {
    Tensor total = term(blocks_[0]);
    for (const ElementBlock& block : std::span(blocks_).subspan(1)) total = total + term(block);
    return total;
  }

  FormOnTape form_of(const ElementBlock& block) const {
    // Fields at the points are of the plain gradient.
    const bool is_plain = field_ == Field::point && block.cell_nodes == 8 && block.law == LawClass::isotropic;
    return {block.tables,
            {{is_plain ? ElementKind::full : block.rule.kind, block.rule.gauss_order},
             field_,
             elastic_,
             block.cell_nodes,
             block.points,
             static_cast<std::int32_t>(body_.node_count()),
             static_cast<std::int32_t>(block.element_count),
             block.law}};
  }

  bool is_by_element() const { return field_ == Field::element || field_ == Field::corner || field_ == Field::point; }
  int element_axis() const { return field_ == Field::point ? 4 : 1; }
  /// The axis of an element's points or corners, and how many the body and a block have.
  int width_axis() const { return field_ == Field::point ? 3 : 2; }
  Index width() const {
    return field_ == Field::point ? body_.point_count() : field_ == Field::corner ? body_.mesh().width : 6;
  }
  Index width_of(const ElementBlock& block) const {
    return field_ == Field::point ? block.points : field_ == Field::corner ? block.cell_nodes : 6;
  }

  static Tensor own(const ElementBlock& block, const Tensor& values, int axis) {
    return values && block.elements ? gather(values, axis, block.elements) : values;
  }
  Tensor own_field(const ElementBlock& block, const Tensor& x) const {
    if (!is_by_element()) return x;
    return own(block, width_of(block) < width() ? slice(x, width_axis(), 0, width_of(block)) : x, element_axis());
  }
  Tensor spread(const ElementBlock& block, const Tensor& values, int axis) const {
    return block.elements ? scatter_add(values, axis, block.elements, body_.element_count()) : values;
  }

  const Body& body_;
  Field field_;
  std::int32_t elastic_;
  std::vector<ElementBlock> blocks_;
};

/// Checks the operands of the function `name`: a field [B, rows, width] and perhaps a weight.
BodyForm checked_form(const char* name, const Body& body, Field field, bool elastic, const Tensor& values, Index rows,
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
  return {body, field, elastic, values};
}

BodyForm displacement_form(const char* name, const Body& body, Field field, bool elastic, const Tensor& u,
                           const Tensor& weight = {}) {
  return checked_form(name, body, field, elastic, u, body.node_count(), 3, weight);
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
  const Tensor product =
      displacement_form("stiffness_product", body, Field::displacement, true, u, young).force(u, young);
  const Tensor of_films = body.film_product(detail::Internal(), u);
  return of_films ? product + of_films : product;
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
  return detail::BodyForm(body, Field::point, false, u).strain(u, {});
}

Tensor point_stress_force(const Body& body, const Tensor& stress, const Tensor& weight) {
  Tensor volumes = body.point_volumes(detail::Internal(), stress.tape(), stress.dtype());
  const Shape shape = stress.shape();
  if (shape.rank() != 5 || shape.with(0, 1) != volumes.shape().with(1, 3).with(2, 3)) {
    detail::refuse("point_stress_force: expected stresses [B, 3, 3, {}, {}], but got {}", volumes.shape()[3],
                   body.element_count(), shape.text());
  }
  if (weight) volumes = volumes * reshape(weight, {-1, 1, 1, 1, body.element_count()});
  return detail::BodyForm(body, Field::point, false, stress).force(volumes * stress, {});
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
