#include <fempinn/fem/recovery/stress_fields.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>

namespace fempinn::detail {

DerivedField::DerivedField(Engine& engine, const char* name, const Shape& shape, FunctionRef<Tensor(Tape&)> formula)
    : engine_(&engine),
      values_(engine.variable(name, Role::data, shape, DType::float64)),
      program_(engine.record(name, [&](Tape& tape) { tape.assign(values_, formula(tape)); })) {}

StressFields::StressFields(const Body& body, Index batch, Formula corners, Formula means, Formula energies)
    : corner_stress(body.engine(), "corner stress", {batch, body.element_count(), body.mesh().width, 6}, corners),
      element_stress(body.engine(), "element stress", {batch, body.element_count(), 6}, means),
      element_energy(body.engine(), "element energy", {batch, body.element_count()}, energies) {}

StressFields linear_stress_fields(const Body& body, const Variable& displacement, const Variable& young) {
  return {body, young.shape()[0],
          [&](Tape& tape) { return corner_stress(body, tape.read(displacement), tape.read(young)); },
          [&](Tape& tape) { return element_stress(body, tape.read(displacement), tape.read(young)); },
          [&](Tape& tape) {
            const Tensor u = tape.read(displacement);
            return 0.5 * tape.read(young) * maximum(element_energy(body, u, u), 0);
          }};
}

}  // namespace fempinn::detail
