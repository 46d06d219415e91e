#include <fempinn/physics/small_strain/law_element.hpp>

#include <algorithm>
#include <cmath>
#include <fempinn/mesh/element_geometry.hpp>
#include <numeric>

namespace fempinn::detail {
namespace {

constexpr int group_points = std::tuple_size_v<PointValues>;

/// A material that has stopped hardening has a singular tangent, so this share of its modulus is added to that.
constexpr double least_stiffness = 1e-9;
/// The incompatible modes are in balance once their forces are under this share of the nodes'.
constexpr double settled_share = 1e-10;
constexpr int most_settling_steps = 30;
/// Elements that are this much alike share their strain matrix. Those of a fine block are, even where a deck has
/// rounded its coordinates to twelve digits, and it is a hundredth of the default tolerance of Newton's method.
constexpr double same_shape = 1e-10;

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

void LawElement::load(const Mesh& mesh, Index element, ElementKind kind, const Setting& setting,
                      std::span<const double> unknowns) {
  law_ = &setting.law;
  state_ = setting.state;
  factor_ = setting.factor;
  modulus_ = setting.modulus;
  const bool is_scalar = law_->declaration.kinematics == Kinematics::scalar;
  if (known_ < 0 || kind != known_kind_ || !is_shifted_copy(mesh, element, known_, same_shape)) {
    strains_.compute(mesh, element, kind, is_scalar);
    known_ = element;
    known_kind_ = kind;
  }

  const auto nodes = mesh.nodes_of(element);
  gather(nodes, unknowns, unknowns_);
  forces_.resize(strains_.stride());
  interpolate_temperature(nodes, is_scalar ? unknowns : setting.temperature, is_scalar ? 3 : 1, kind, temperatures_[0]);
  interpolate_temperature(nodes, setting.initial_temperature, 1, kind, temperatures_[1]);
  inputs_.resize(law_->input_count());
  for (int input = law_input::fields; input < law_->state_start(); ++input)
    inputs_[input].fill(setting.fields[input - law_input::fields]);
  new_state_.resize(divide_up(strains_.points(), group_points) * law_->declaration.state.size());
}

/// The values are taken relative to the first node, so that a translation has no strain at all.
void LawElement::gather(std::span<const std::int32_t> nodes, std::span<const double> nodal,
                        std::vector<double>& own) const {
  const int width = strains_.width();
  own.assign(strains_.stride(), 0);
  for (int a = 0; a < std::ssize(nodes); ++a) {
    for (int k = 0; k < width; ++k)
      own[width * a + k] = nodal[3 * Index{nodes[a]} + k] - nodal[3 * Index{nodes[0]} + k];
  }
}

/// A thermal strain of a higher order than the element's own would leave a stress in a body that expands freely. So, as
/// in CalculiX, an eight-node hexahedron that is not `enhanced` takes its mean temperature, and a 20-node one with
/// its full rule takes the trilinear field through the points of its reduced rule.
void LawElement::interpolate_temperature(std::span<const std::int32_t> nodes, std::span<const double> nodal, int stride,
                                         ElementKind kind, std::array<double, 32>& values) const {
  values.fill(0);
  if (nodal.empty()) return;
  const Cell& cell = *Cell::with_nodes(nodes.size());
  const bool takes_mean = nodes.size() == 8 && kind != ElementKind::enhanced;
  std::array<double, most_cell_nodes> own{};
  for (int a = 0; a < cell.node_count(); ++a) own[a] = nodal[stride * Index{nodes[a]}];
  const auto value_at = [&](const CellPoint& point) {
    return std::inner_product(own.begin(), own.begin() + cell.node_count(), point.values.begin(), 0.0);
  };
  if (strains_.points() == most_cell_points) {
    std::array<double, most_cell_nodes> fitted{};
    for (const CellPoint& point : cell.points(true)) {
      const double value = value_at(point);
      for (int a = 0; a < cell.node_count(); ++a) fitted[a] += point.fit[a] * value;
    }
    own = fitted;
  }
  const double mean = std::accumulate(own.begin(), own.end(), 0.0) / cell.node_count();
  for (int point = 0; point < strains_.points(); ++point)
    values[point] = takes_mean ? mean : value_at(strains_.rule()[point]);
}

/// Sets the law's inputs for the group of points from `first` on, and returns how many points it has.
int LawElement::set_inputs(int first, const double* strains) {
  const int rows = strains_.rows(), count = std::min(group_points, strains_.points() - first);
  for (int lane = 0; lane < group_points; ++lane) {
    const int point = first + std::min(lane, count - 1);
    for (int row = 0; row < rows; ++row) inputs_[strains_.slot(row)][lane] = strains[point * rows + row];
    inputs_[law_input::temperature][lane] = temperatures_[0][point];
    inputs_[law_input::initial_temperature][lane] = temperatures_[1][point];
  }
  return count;
}

void LawElement::respond(std::span<const double> modes, bool wants_tangent) {
  const int rows = strains_.rows(), points = strains_.points();
  std::copy_n(modes.begin(), strains_.modes(), unknowns_.begin() + strains_.unknowns());
  std::array<double, 6 * most_cell_points> strains;
  strains_.apply(unknowns_.data(), strains.data());

  const Formula& formula = wants_tangent ? law_->derivatives : law_->response;
  const std::int32_t* outputs = formula.outputs().data() + (wants_tangent ? tensor_entries : 0);
  const Index state_count = std::ssize(law_->declaration.state);
  for (int first = 0; first < points; first += group_points) {
    const int count = set_inputs(first, strains.data());
    const Index group = first / group_points * state_count;
    std::copy_n(state_ + group, state_count, inputs_.begin() + law_->state_start());
    formula.evaluate(inputs_, values_);
    for (Index k = 0; k < state_count; ++k) new_state_[group + k] = values_[outputs[6 + k]];
    for (int row = 0; row < rows; ++row) {
      const PointValues& stress = values_[outputs[strains_.slot(row)]];
      for (int lane = 0; lane < count; ++lane) stresses_[(first + lane) * rows + row] = factor_ * stress[lane];
    }
    for (int k = 0, i = 0; wants_tangent && k < tensor_entries; ++k) {
      const double added = k == tensor_place(i, i) ? (++i, least_stiffness * modulus_) : 0;
      const PointValues& entry = values_[formula.outputs()[k]];
      for (int lane = 0; lane < count; ++lane) tangents_[first + lane][k] = factor_ * entry[lane] + added;
    }
  }
  strains_.integrate(stresses_.data(), forces_.data());
}

double LawElement::modes_work(std::span<const double> direction) const {
  return std::inner_product(direction.begin(), direction.end(), forces_.begin() + strains_.unknowns(), 0.0);
}

/// What the tangent says has to be taken from the amplitudes to balance the forces on them.
std::array<double, ElementStrains::most_modes> LawElement::balancing_step() {
  std::array<double, ElementStrains::most_modes> step{};
  std::copy_n(forces_.begin() + strains_.unknowns(), strains_.modes(), step.begin());
  double* stiffness = strains_.stiffness(tangents(), strains_.unknowns());
  condense(stiffness, strains_.stride(), 0, strains_.modes());
  solve_condensed(stiffness, strains_.stride(), strains_.modes(), step.data());
  return step;
}

/// Newton's method. A step that overshoots, as one across a yield surface may, is shortened by the secant.
void LawElement::settle(std::span<double> modes) {
  const int count = strains_.modes(), first = strains_.unknowns();
  respond(modes, count > 0);
  double before = INFINITY;
  for (int iteration = 0; iteration < most_settling_steps && count > 0; ++iteration) {
    const double unbalance = largest_magnitude(std::span(forces_).subspan(first));
    const double size = largest_magnitude(std::span(forces_).first(first));
    const double rounding = 1e-14 * modulus_ * std::cbrt(strains_.volume(0)) * largest_magnitude(unknowns_);
    if (!(unbalance > settled_share * size + rounding) || (unbalance < 1e-7 * size && unbalance > before / 2)) return;
    before = unbalance;

    const auto step = balancing_step();
    const double work = modes_work(step);
    double length = 0;
    for (double next = 1, trials = 0; trials < 20; ++trials) {
      for (int k = 0; k < count; ++k) modes[k] -= (next - length) * step[k];
      length = next;
      respond(modes, true);
      const double left = modes_work(step);
      if (!(left < -work / 2)) break;
      next *= std::max(0.1, work / (work - left));
    }
  }
}

/// Leaves the gradient for the unknowns in the place of the forces.
void LawElement::pull_back_points(std::span<double> of_temperatures) {
  const int rows = strains_.rows(), virtual_strain = law_->input_count();
  std::array<double, 6 * most_cell_points> strains, virtual_strains;
  strains_.apply(unknowns_.data(), strains.data());
  strains_.apply(motion_.data(), virtual_strains.data());
  inputs_.resize(virtual_strain + 6);
  const std::vector<std::int32_t>& outputs = law_->pullback.outputs();
  for (int first = 0; first < strains_.points(); first += group_points) {
    const int count = set_inputs(first, strains.data());
    for (int k = 0; k < count * rows; ++k)
      inputs_[virtual_strain + strains_.slot(k % rows)][k / rows] = virtual_strains[first * rows + k];
    law_->pullback.evaluate(inputs_, values_);
    for (int k = 0; k < count * rows; ++k)
      stresses_[first * rows + k] = factor_ * values_[outputs[strains_.slot(k % rows)]][k / rows];
    for (int lane = 0; lane < count; ++lane)
      of_temperatures[first + lane] =
          factor_ * strains_.volume(first + lane) * values_[outputs[law_input::temperature]][lane];
  }
  strains_.integrate(stresses_.data(), forces_.data());
}

/// The motion is given the amplitudes at which the gradient has no part in the modes, whose changes then do not count.
LawElement::Pullback LawElement::pull_back(std::span<const double> modes, std::span<const std::int32_t> nodes,
                                           std::span<const double> motion) {
  const int first = strains_.unknowns();
  respond(modes, strains_.modes() > 0);
  gather(nodes, motion, motion_);
  Pullback found{std::inner_product(motion_.begin(), motion_.begin() + first, forces_.begin(), 0.0),
                 std::span(forces_).first(first)};
  std::array<double, most_cell_points> at_points{};
  for (int iteration = 0; iteration < most_settling_steps; ++iteration) {
    pull_back_points(at_points);
    if (!(largest_magnitude(std::span(forces_).subspan(first)) > settled_share * largest_magnitude(found.of_unknowns)))
      break;
    const auto step = balancing_step();
    for (int k = 0; k < strains_.modes(); ++k) motion_[first + k] -= step[k];
  }

  std::array<std::int32_t, most_cell_nodes> own_nodes{};
  std::iota(own_nodes.begin(), own_nodes.end(), 0);
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    std::array<double, most_cell_nodes> unit{};
    std::array<double, 32> weights{};
    unit[a] = 1;
    interpolate_temperature(std::span(own_nodes).first(nodes.size()), unit, 1, known_kind_, weights);
    found.of_temperature[a] = std::inner_product(at_points.begin(), at_points.end(), weights.begin(), 0.0);
  }
  return found;
}

Voigt<double> LawElement::stress(int point) const {
  Voigt<double> stress{};
  for (int row = 0; row < strains_.rows(); ++row) stress[strains_.slot(row)] = stresses_[point * strains_.rows() + row];
  return stress;
}

}  // namespace fempinn::detail
