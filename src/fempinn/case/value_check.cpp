#include <fempinn/case/value_check.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {

std::vector<bool> carrying_nodes(const Case& problem) {
  std::vector<bool> carries = used_nodes(problem.mesh);
  for (const Constraint& constraint : problem.constraints) {
    for (const Equation& equation : constraint.equations) {
      for (const Equation::Term& term : equation.terms) carries[term.dof / 3] = true;
    }
  }
  return carries;
}

ValueCheck::ValueCheck(const Case& problem) : problem_(problem), used_nodes_(carrying_nodes(problem)) {
  if (problem.plane != Plane::none) plane_nodes_ = used_nodes(problem.mesh);
}

const char* ValueCheck::fault_of(Quantity quantity, Index position, double value) const {
  switch (quantity) {
    case Quantity::young:
      return value >= 0 && std::isfinite(value)    ? nullptr
             : problem_.unknown == Unknown::scalar ? "the conductivity must be positive and finite, or 0 for a void"
                                                   : "Young's modulus must be positive and finite, or 0 for a void";
    case Quantity::poisson:
      return value > -1 && value < 0.5 ? nullptr : "Poisson's ratio must be above -1 and below 0.5";
    case Quantity::observed_displacement:
    case Quantity::observed_stress:
      return std::isinf(value) ? "it must be finite, or NaN where there is no observation" : nullptr;
    default:
      break;
  }
  if (!std::isfinite(value)) return "it must be finite";
  if (value == 0) return nullptr;
  if (quantity == Quantity::prescribed && (problem_.fixed.empty() || problem_.fixed[position] == 0)) {
    return problem_.unknown == Unknown::scalar ? "/supports/fixed leaves that temperature free"
                                               : "/supports/fixed leaves that displacement free";
  }
  const bool is_nodal = quantity == Quantity::force || quantity == Quantity::prescribed;
  if (is_nodal && position % 3 != 0 && problem_.unknown == Unknown::scalar) return "a scalar has only the first axis";
  if (is_nodal && position % 3 == 2 && !plane_nodes_.empty() && plane_nodes_[position / 3])
    return "a plane problem has no such axis";
  if (quantity == Quantity::pressure && !has_face(problem_.mesh, static_cast<Face>(position))) {
    return "the element has no such face";
  }
  if (quantity == Quantity::force && !used_nodes_[position / 3]) {
    return "no element uses that node, so nothing could carry the force";
  }
  return nullptr;
}

std::string ValueCheck::place_of(Quantity quantity, Index position) const {
  constexpr std::array stress_names{"xx", "yy", "zz", "xy", "yz", "xz"};
  const Mesh& mesh = problem_.mesh;
  switch (quantity) {
    case Quantity::young:
    case Quantity::poisson:
      return fmt::format("element {}", mesh.element_name(position));
    case Quantity::pressure:
      return fmt::format("face S{} of element {}", position % element_sides + 1,
                         mesh.element_name(position / element_sides));
    case Quantity::temperature:
      return fmt::format("node {}", mesh.node_name(position));
    case Quantity::quadratic_force:
      return fmt::format("row {} ({}), counted from 0", position / 3, "xyz"[position % 3]);
    case Quantity::input:
      return fmt::format("channel {}, node {}", position / mesh.node_count(),
                         mesh.node_name(position % mesh.node_count()));
    case Quantity::observed_stress:
      return fmt::format("node {} ({})", mesh.node_name(position / 6), stress_names[position % 6]);
    default:
      return fmt::format("node {} ({})", mesh.node_name(position / 3), "xyz"[position % 3]);
  }
}

void ValueCheck::operator()(const char* name, Quantity quantity, std::span<const double> values,
                            std::optional<Index> sample) const {
  for (Index i = 0; i < std::ssize(values); ++i) {
    const char* fault = fault_of(quantity, i, values[i]);
    if (!fault) continue;
    refuse("{} is {} at {}{}; {}", name, std::isnan(values[i]) ? "NaN" : fmt::format("{}", values[i]),
           sample ? fmt::format("sample {}, ", *sample) : "", place_of(quantity, i), fault);
  }
  if (quantity == Quantity::young && std::ranges::all_of(values, [](double young) { return young == 0; })) {
    refuse("{} is 0 in every element{}, so there is no body", name,
           sample ? fmt::format(" of sample {}", *sample) : "");
  }
}

}  // namespace fempinn::detail
