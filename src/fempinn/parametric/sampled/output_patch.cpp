#include <fempinn/parametric/sampled/output_patch.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

std::vector<std::int32_t> probed_elements(const Domain& domain) {
  std::vector<std::int32_t> elements;
  for (const MaterialSide& side : domain.sides) {
    for (const std::int32_t corner : side.corners) elements.push_back(domain.mesh.element_at(corner));
  }
  const Incidence at = incidence(domain.mesh);
  for (const Domain::ReactionShare& share : domain.reaction_shares) {
    for (Index k = at.offsets[share.dof / 3]; k < at.offsets[share.dof / 3 + 1]; ++k) {
      elements.push_back(domain.mesh.element_at(at.corners[k]));
    }
  }
  return elements;
}

}  // namespace

OutputPatch::OutputPatch(const Domain& domain, const SampledBasis& basis)
    : domain_(domain),
      engine_(cpu_backend({.threads = 1})),
      displacement_rows_(std::ssize(domain.displacement_dofs), basis.size()),
      reactions_(std::ssize(domain.reaction_dofs)),
      fields_(domain.problem.base.mesh) {
  for (Index k = 0; k < displacement_rows_.rows(); ++k) {
    displacement_rows_.row(k) =
        domain.units.displacement * basis.modes.row(domain.solved_dof(domain.displacement_dofs[k]));
  }
  std::vector<std::int32_t> elements = probed_elements(domain);
  if (elements.empty()) return;
  const Submesh& own = domain.has_host_laws
                           ? law_part_.emplace(domain, std::move(elements)).submesh()
                           : part_.emplace(engine_, domain, std::move(elements), 1, DType::float64).submesh();
  const Index width = domain.mesh.width;
  for (const MaterialSide& side : domain.sides) {
    for (const Index corner : side.corners)
      corners_.push_back(width * place_in(own.elements(), corner / width) + corner % width);
  }
  for (const Domain::ReactionShare& share : domain.reaction_shares) {
    const bool is_used = std::ranges::binary_search(own.nodes(), share.dof / 3);
    reaction_dofs_.push_back(is_used ? 3 * Index{place_in(own.nodes(), share.dof / 3)} + share.dof % 3 : -1);
  }
  if (law_part_) law_modes_ = law_part_->own_modes(basis.modes);
  if (part_) record(basis);
}

void OutputPatch::record(const SampledBasis& basis) {
  const Submesh& own = part_->submesh();
  part_->set_modes(basis.modes);
  const auto variable = [&](const char* name, const Shape& shape) {
    return engine_.variable(name, Role::data, shape, DType::float64);
  };
  coordinates_ = variable("coordinates", {1, basis.size()});
  if (!corners_.empty())
    corner_stress_ = variable("corner stress", {1, std::ssize(own.elements()), domain_.mesh.width, 6});
  if (!reaction_dofs_.empty()) forces_ = variable("forces", {1, std::ssize(own.nodes()), 3});
  program_ = engine_.record("fields of the outputs", [&](Tape& tape) {
    const Tensor u = part_->expand(tape.read(coordinates_));
    if (corner_stress_) tape.assign(corner_stress_, part_->corner_stress(u));
    if (forces_) tape.assign(forces_, part_->forces(u).net);
  });
  engine_.bind();
}

SampleResult OutputPatch::recover(PointScope& scope, const ReducedSolution& solution) {
  displacements_.noalias() = displacement_rows_ * solution.coordinates;
  fields_.set_displacements(domain_.displacement_dofs, span_of(displacements_));
  evaluate(scope, solution);
  recover_stresses();
  recover_reactions(solution);
  return fields_.result();
}

void OutputPatch::evaluate(PointScope& scope, const ReducedSolution& solution) {
  if (law_part_) {
    nodal_.noalias() = law_modes_.transpose() * solution.coordinates;
    if (!law_part_->load(scope, solution.heat)) nodal_.fill(std::nan(""));
    force_values_ = law_part_->evaluate(nodal_);
    const std::vector<double>& stress = law_part_->fields().corner_stress;
    corner_values_ = DenseVector::Map(stress.data(), std::ssize(stress)) / domain_.units.stress();
  }
  if (!part_) return;
  part_->load(0, scope);
  coordinates_.write(span_of(solution.coordinates));
  engine_.run(program_);
  for (const auto& [variable, values] : {std::pair(corner_stress_, &corner_values_), {forces_, &force_values_}}) {
    if (!variable) continue;
    values->resize(variable.shape().size());
    variable.read(span_of(*values));
  }
}

void OutputPatch::recover_stresses() {
  Index at = 0, latest_node = -1;
  for (const MaterialSide& side : domain_.sides) {
    Voigt<double> sum{};
    for (const Index end = at + std::ssize(side.corners); at < end; ++at) {
      for (int k = 0; k < 6; ++k) sum[k] += corner_values_[6 * corners_[at] + k];
    }
    const double unit = domain_.units.stress() / static_cast<double>(std::max<std::size_t>(side.corners.size(), 1));
    fields_.add_side(side.node, std::exchange(latest_node, side.node) != side.node, unit * sum, side.users_corners);
  }
}

void OutputPatch::recover_reactions(const ReducedSolution& solution) {
  reactions_ = -solution.forces.tail(reactions_.size());
  for (std::size_t k = 0; k < reaction_dofs_.size(); ++k) {
    const Domain::ReactionShare& share = domain_.reaction_shares[k];
    if (reaction_dofs_[k] >= 0) reactions_[share.reaction] += share.weight * force_values_[reaction_dofs_[k]];
  }
  reactions_ *= domain_.units.force();
  fields_.set_reactions(domain_.reaction_dofs, span_of(reactions_));
}

}  // namespace fempinn::detail
