#include <fempinn/api/mechanics.hpp>

#include <algorithm>

#include <fempinn/api/checks.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

namespace fempinn {
namespace {

Case case_for_mechanics(const Case& given, bool has_reference_solve) {
  Case problem = detail::case_on_its_own_nodes(given, "Mechanics", has_reference_solve);
  detail::require_one_elastic_solve(problem, "Mechanics");
  return problem;
}

}  // namespace

struct Mechanics::State {
  State(Engine& engine, const Case& given, bool has_reference_solve)
      : problem(case_for_mechanics(given, has_reference_solve)),
        body(Body::with_law(engine, problem.mesh, detail::body_law_of(problem), detail::element_rule(problem))),
        elimination(std::make_shared<const detail::Elimination>(problem.mesh, problem.fixed, problem.unknown,
                                                                problem.constraints)),
        dofs(engine, elimination) {
    if (problem.material) solid.emplace(body, *problem.material, problem.laws);
    if (problem.laws && given.laws.moduli.empty()) law_moduli = table("moduli of the laws", problem.laws.moduli);
    if (!dofs.is_plain()) {
      std::vector<double> values(problem.mesh.nodes.size());
      for (const auto& dependent : elimination->dependents()) values[dependent.dof] = dependent.offset;
      offsets = table("offsets of the constraints", values);
    }
    std::vector<double> is_held(problem.fixed.size());
    std::ranges::transform(problem.fixed, is_held.begin(), [](std::uint8_t flag) { return flag != 0 ? 1 : 0; });
    held = table("supports", is_held);
    if (has_reference_solve) add_reference_solve();
  }

  Variable table(const char* name, std::span<const double> values) const {
    const Variable variable = body.engine().variable(name, Role::mesh, {1, std::ssize(values)}, DType::float64);
    variable.write(values);
    return variable;
  }

  void add_reference_solve() {
    std::vector<double> mean = detail::ScaledCase(problem, 1).mean_young(problem.samples());
    const auto [least, largest] = std::ranges::minmax(mean);
    reference.emplace(body, elimination,
                      detail::ReferenceOptions{.dtype = problem.settings.precision,
                                               .contrast = largest / least,
                                               .threads = problem.settings.threads,
                                               .followed_young = mean});
    body.engine().defer([this, young = std::move(mean)] { reference->factorise(young); });
  }

  const detail::ReferenceSolve& reference_solve() const {
    if (!reference) detail::refuse("these Mechanics were made without a reference solve");
    return *reference;
  }

  bool is_scalar() const { return problem.unknown == Unknown::scalar; }

  /// Checks a nodal field's shape, and pads a scalar to the three axes that the elements work on.
  Tensor wide(const Tensor& field) const {
    const Shape shape = field.shape(),
                expected{shape.rank() > 0 ? shape[0] : 1, body.node_count(), is_scalar() ? 1 : 3};
    if (shape != expected) detail::refuse("Mechanics: expected {}, but got {}", expected.text(), shape.text());
    return is_scalar() ? detail::with_zero_axes(field) : field;
  }
  Tensor narrow(const Tensor& field) const { return is_scalar() ? slice(field, 2, 0, 1) : field; }

  Tensor stress_or_flux(const Tensor& stress) const {
    if (!is_scalar()) return stress;
    const auto part = [&](int axis) {
      return slice(stress, 2, detail::gradient_slots[axis], detail::gradient_slots[axis] + 1);
    };
    return -concatenate({part(0), part(1), part(2)}, 2);
  }

  /// [B, N, 1]: what turns a mean over all the elements at a node into one over those that are solid.
  Tensor without_voids(const Tensor& young) {
    const Mesh& mesh = problem.mesh;
    if (!corners) {
      corners = body.engine().variable("corners", Role::mesh, {std::ssize(mesh.elements)}, DType::int32);
      corners.write(mesh.elements);
    }
    const Index batch = young.shape()[0];
    const Tensor is_solid = broadcast_to(unsqueeze(less(0, young), 2), {batch, mesh.element_count(), mesh.width});
    const Tensor counts =
        scatter_add(reshape(is_solid, {batch, -1, 1}), 1, young.tape().read(corners), mesh.node_count());
    return detach(where(counts, 1 / (counts * body.corner_shares(detail::Internal(), young.tape(), young.dtype())), 0));
  }

  static Tensor read(const Variable& values, const Tensor& like) {
    return cast(like.tape().read(values), like.dtype());
  }
  Tensor moduli(const Tensor& young) const { return law_moduli ? young * read(law_moduli, young) : young; }
  detail::Deformation deformation(const Tensor& u) const {
    return solid->deformation(wide(u), point_gradient(body, wide(u)));
  }

  Case problem;
  Body body;
  std::shared_ptr<const detail::Elimination> elimination;
  detail::DofMap dofs;
  Variable law_moduli;  ///< The laws' moduli at rest, if `young` is a factor on them.
  Variable held, offsets, corners;
  std::optional<detail::Solid> solid;
  std::optional<detail::ReferenceSolve> reference;
  std::array<std::optional<LatticeMap>, 2> lattices;
};

Mechanics::Mechanics(Engine& engine, const Case& problem, bool has_reference_solve)
    : state_(std::make_unique<State>(engine, problem, has_reference_solve)) {}

Mechanics::~Mechanics() = default;

const Body& Mechanics::body() const { return state_->body; }

const LatticeMap& Mechanics::lattice(Located located) const {
  std::optional<LatticeMap>& lattice = state_->lattices[static_cast<std::size_t>(located)];
  return lattice ? *lattice : lattice.emplace(body().engine(), state_->problem.mesh, located);
}

Tensor Mechanics::constrain(const Tensor& u, const Tensor& prescribed) const {
  const State& state = *state_;
  const auto nodal = [&](const Variable& values) { return reshape(State::read(values, u), {1, -1, 3}); };
  const Tensor rest = where(nodal(state.held), state.wide(prescribed), 0);
  return state.narrow(state.dofs.constrain(state.wide(u), state.offsets ? rest + nodal(state.offsets) : rest));
}

Tensor Mechanics::reduce(const Tensor& forces) const {
  return state_->narrow(state_->dofs.reduce(state_->wide(forces)));
}

Tensor Mechanics::internal_force(const Tensor& u, const Tensor& young) const {
  const State& state = *state_;
  if (state.solid) return state.solid->internal_force(state.deformation(u), state.moduli(young));
  return state.narrow(stiffness_product(state.body, state.wide(u), state.moduli(young)));
}

Tensor Mechanics::strain_energy(const Tensor& u, const Tensor& young) const {
  const State& state = *state_;
  if (state.solid) return reshape(state.solid->energy(state.deformation(u), state.moduli(young)), {-1});
  return 0.5 * sum(cast(u, DType::float64) * cast(internal_force(u, young), DType::float64), {1, 2});
}

Tensor Mechanics::stress(const Tensor& u, const Tensor& young) const {
  const State& state = *state_;
  const Tensor average = state.solid ? state.solid->cauchy_stress(state.deformation(u), state.moduli(young))
                                     : recovered_stress(state.body, state.wide(u), state.moduli(young));
  return state.stress_or_flux(average * state_->without_voids(young));
}

Tensor Mechanics::element_stress(const Tensor& u, const Tensor& young) const {
  const State& state = *state_;
  if (state.solid) return state.solid->element_stress(state.deformation(u), state.moduli(young));
  return state.stress_or_flux(fempinn::element_stress(state.body, state.wide(u), state.moduli(young)));
}

Tensor Mechanics::stress_force(const Tensor& element_stress) const {
  const State& state = *state_;
  if (!state.is_scalar()) return element_stress_force(state.body, element_stress);
  std::array<Tensor, 6> slots;
  slots.fill(element_stress.tape().constant(0, element_stress.dtype(), element_stress.shape().with(-1, 1)));
  for (int axis = 0; axis < 3; ++axis) slots[detail::gradient_slots[axis]] = -slice(element_stress, -1, axis, axis + 1);
  return state.narrow(element_stress_force(state.body, concatenate(slots, -1)));
}

Tensor Mechanics::gradient(const Tensor& u) const { return point_gradient(body(), state_->wide(u)); }

Tensor Mechanics::integral(const Tensor& field) const {
  const Tensor volumes = body().point_volumes(detail::Internal(), field.tape(), field.dtype());
  return sum(field * reshape(volumes, {1, -1, body().element_count()}), {1, 2});
}

Tensor Mechanics::reference_solve(const Tensor& forces) const {
  return state_->narrow(state_->reference_solve()(state_->dofs.reduce(state_->wide(forces))));
}

Tensor Mechanics::reference_young(Tape& tape, DType dtype) const {
  const Tensor young = state_->reference_solve().young(tape, dtype);
  return state_->law_moduli ? young / State::read(state_->law_moduli, young) : young;
}

}  // namespace fempinn
