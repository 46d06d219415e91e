#include <fempinn/parametric/sampled/projected_stiffness.hpp>

#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

ProjectedStiffness::ProjectedStiffness(Engine& engine, const Domain& domain, const SampledBasis& basis, DType dtype)
    : engine_(engine),
      part_(engine, domain, domain.is_linear() ? domain.all_elements() : basis.elements, 1, dtype, basis.weights),
      coordinates_(engine.variable("coordinates", Role::solver, {1, basis.size()}, dtype)),
      displacement_(engine.variable("displacement", Role::solver, {1, std::ssize(part_.submesh().nodes()), 3}, dtype)),
      numbers_(engine.variable("numbers of some modes", Role::solver, {chunk}, DType::int32)),
      columns_(engine.variable("columns of the stiffness", Role::solver, {chunk, basis.size()}, dtype)),
      matrix_(basis.size(), basis.size()) {
  part_.set_modes(basis.modes);
  displace_ =
      engine.record("displace", [&](Tape& tape) { tape.assign(displacement_, part_.expand(tape.read(coordinates_))); });
  multiply_ = engine.record("stiffness between modes", [&](Tape& tape) {
    tape.assign(columns_,
                part_.project(part_.tangent_product(tape.read(displacement_), part_.modes(tape.read(numbers_)))));
  });
}

const DenseMatrix& ProjectedStiffness::compute(PointScope& scope, const DenseVector& coordinates) {
  part_.load(0, scope);
  coordinates_.write(span_of(coordinates));
  engine_.run(displace_);
  std::array<std::int32_t, chunk> numbers{};
  for (std::int32_t first = 0; first < matrix_.cols(); first += chunk) {
    std::iota(numbers.begin(), numbers.end(), first);
    numbers_.write(numbers);
    engine_.run(multiply_);
    columns_.read(span_of(matrix_.middleCols(first, std::min(chunk, matrix_.cols() - first))));
  }
  return matrix_;
}

}  // namespace fempinn::detail
