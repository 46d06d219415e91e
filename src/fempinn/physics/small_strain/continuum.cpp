#include <fempinn/physics/small_strain/continuum.hpp>

#include <fmt/format.h>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/physics/rest_state.hpp>

namespace fempinn::detail {
namespace {

constexpr Index elements_a_task = 64;

/// The groups of points that hold the state of any one element.
Index state_stride_of(const Mesh& mesh, const ElementLaws& laws) {
  std::size_t values = 0, points = 0;
  for (const Law& law : laws.list) values = std::max(values, law.declaration().state.size());
  for (Index element = 0; element < mesh.element_count() && values > 0; ++element) {
    points = std::max({points, cell_of(mesh, element).points().size(), cell_of(mesh, element).points(true).size()});
  }
  return static_cast<Index>(values * divide_up(points, std::tuple_size_v<PointValues>));
}

/// The place of the equivalent plastic strain in the law's state, or -1.
Index plastic_strain_of(const Law& law) {
  const std::vector<std::string>& names = law.declaration().state;
  const auto found = std::ranges::find(names, "plastic_strain");
  return found == names.end() ? -1 : found - names.begin();
}

}  // namespace

Continuum::Continuum(const Mesh& mesh, const ElementRule& rule, const BodyLaw& rest, const ElementLaws& laws,
                     int threads)
    : mesh_(mesh),
      rule_(rule),
      rest_(rest),
      laws_(laws),
      field_count_(laws.field_count()),
      state_stride_(state_stride_of(mesh, laws)),
      pool_(threads),
      workspaces_(pool_.size()) {}

std::size_t Continuum::bytes(const Mesh& mesh, const ElementLaws& laws) {
  const Index values = 8 * state_stride_of(mesh, laws) + ElementStrains::most_modes + 9 * mesh.width + 8;
  return sizeof(double) * values * mesh.element_count();
}

bool Continuum::has_plastic_strain(const ElementLaws& laws) {
  return std::ranges::any_of(laws.list, [](const Law& law) { return plastic_strain_of(law) >= 0; });
}

ElementHistory Continuum::virgin_history() const {
  return {
      std::vector<PointValues>(state_stride_ * mesh_.element_count()),
      std::vector<double>(rest_.unknown == Unknown::scalar ? 0 : ElementStrains::most_modes * mesh_.element_count())};
}

/// It tries each element's least and largest temperature, drawn in towards their mean as far as Gauss points are.
std::optional<std::string> Continuum::fault_at(std::span<const double> temperature, Index stride) const {
  RestStates states;
  for (Index element = 0; element < mesh_.element_count() && !temperature.empty(); ++element) {
    const Law& law = laws_.list[laws_.of_element[element]];
    if (formulas_of(law).is_linear || !formulas_of(law).uses_temperature()) continue;
    const auto at_node = [&](Index node) { return temperature[stride * node]; };
    const auto [least, largest] = std::ranges::minmax(mesh_.nodes_of(element), {}, at_node);
    for (const double share : {0.21, 0.79}) {
      const double value = std::lerp(at_node(least), at_node(largest), share);
      if (const char* fault = states.of(law, std::span(laws_.fields).subspan(element * field_count_), value).fault) {
        return fmt::format("in element {}, at a temperature of {:.4g}, the law '{}' {}", mesh_.element_name(element),
                           value, law.name(), fault);
      }
    }
  }
  return std::nullopt;
}

void Continuum::start(const Conditions& conditions, ElementHistory& history) {
  conditions_ = conditions;
  history_ = &history;
}

void Continuum::load(Index element, LawElement& own) const {
  const double young = conditions_.young[element];
  own.load(mesh_, element, kind_under(rest_, mesh_, rule_, element),
           {formulas_of(laws_.list[laws_.of_element[element]]), std::span(laws_.fields).subspan(element * field_count_),
            young / laws_.moduli[element], young, conditions_.temperature, conditions_.initial_temperature,
            history_->state.data() + element * state_stride_},
           unknowns_);
}

std::span<double> Continuum::modes_of(Index element) const {
  if (history_->modes.empty()) return {};
  return std::span(history_->modes).subspan(ElementStrains::most_modes * element, ElementStrains::most_modes);
}

/// Each element is loaded before it is visited.
void Continuum::for_each_element(FunctionRef<void(Index, LawElement&)> visit) {
  const Index elements = mesh_.element_count();
  pool_.for_each(divide_up(elements, elements_a_task), [&](Index task, int worker) {
    LawElement& own = workspaces_[worker].element;
    own.forget();
    for (Index element = task * elements_a_task; element < std::min(elements, (task + 1) * elements_a_task);
         ++element) {
      load(element, own);
      visit(element, own);
    }
  });
}

void Continuum::add_films(Index element, std::span<const double> unknowns, double* sums) const {
  visit_film_entries(mesh_, rest_.film, element, [&](int a, int b, double value) {
    sums[a] += value * unknowns[3 * Index{mesh_.nodes_of(element)[b]}];
  });
}

/// `corners` has some values for each of Mesh::elements, and those of two nodes are `stride` apart.
void Continuum::sum_at_nodes(std::span<const double> corners, std::span<double> nodal, Index stride) const {
  const Index width = std::ssize(corners) / std::ssize(mesh_.elements);
  std::ranges::fill(nodal, 0);
  for (Index corner = 0; corner < std::ssize(mesh_.elements); ++corner) {
    const Index node = mesh_.elements[corner];
    for (Index k = 0; k < width && node != Mesh::no_node; ++k) nodal[stride * node + k] += corners[width * corner + k];
  }
}

void Continuum::evaluate(std::span<const double> unknowns, std::span<double> forces) {
  unknowns_ = unknowns;
  const Index width = rest_.unknown == Unknown::scalar ? 1 : 3;
  element_forces_.resize(width * mesh_.elements.size());
  for_each_element([&](Index element, LawElement& own) {
    own.settle(modes_of(element));
    double* sums = &element_forces_[width * mesh_.width * element];
    std::copy_n(own.forces().begin(), own.strains().unknowns(), sums);
    add_films(element, unknowns, sums);
  });
  sum_at_nodes(element_forces_, forces, 3);
}

void Continuum::pull_back(std::span<const double> motion, Gradients& gradients) {
  const bool is_scalar = rest_.unknown == Unknown::scalar;
  std::vector<double> of_unknowns(element_forces_.size()), of_temperature(mesh_.elements.size());
  gradients.young.resize(mesh_.element_count());
  for_each_element([&](Index element, LawElement& own) {
    const auto nodes = mesh_.nodes_of(element);
    const LawElement::Pullback found = own.pull_back(modes_of(element), nodes, motion);
    gradients.young[element] = found.work / conditions_.young[element];
    double* sums = &of_unknowns[(is_scalar ? 1 : 3) * mesh_.width * element];
    std::ranges::copy(found.of_unknowns, sums);
    add_films(element, motion, sums);
    for (std::size_t a = 0; a < nodes.size(); ++a)
      (is_scalar ? sums : &of_temperature[mesh_.width * element])[a] += found.of_temperature[a];
  });
  gradients.unknowns.resize(motion.size());
  gradients.temperature.resize(is_scalar ? 0 : mesh_.node_count());
  sum_at_nodes(of_unknowns, gradients.unknowns, 3);
  if (!is_scalar) sum_at_nodes(of_temperature, gradients.temperature, 1);
}

std::span<const double> Continuum::element_forces(Index element) const {
  const std::size_t width = rest_.unknown == Unknown::scalar ? 1 : 3;
  return {&element_forces_[width * mesh_.width * element], width * mesh_.nodes_of(element).size()};
}

const UnitStiffness& Continuum::tangent(Index element, Workspace& workspace) const {
  auto& [own, matrix] = workspace;
  load(element, own);
  own.respond(modes_of(element), true);
  matrix.compute(own.strains(), own.tangents());
  matrix.add_films(mesh_, element, rest_.film, 1);
  return matrix;
}

void Continuum::add_tangent_product(std::span<const double> vector, std::span<double> forces) {
  const auto moves = [&](Index node) {
    return vector[3 * node] != 0 || vector[3 * node + 1] != 0 || vector[3 * node + 2] != 0;
  };
  workspaces_[0].element.forget();
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    const auto nodes = mesh_.nodes_of(element);
    if (std::ranges::none_of(nodes, moves)) continue;
    const UnitStiffness& matrix = tangent(element, workspaces_[0]);
    for (int j = 0; j < 3 * std::ssize(nodes); ++j) {
      const double value = vector[3 * Index{nodes[j / 3]} + j % 3];
      for (int i = 0; value != 0 && i < 3 * std::ssize(nodes); ++i)
        forces[3 * Index{nodes[i / 3]} + i % 3] += matrix(i, j) * value;
    }
  }
}

void Continuum::commit(Fields* fields) {
  const Index elements = mesh_.element_count();
  if (fields) {
    fields->corner_stress.assign(6 * mesh_.elements.size(), 0);
    fields->element_stress.assign(6 * elements, 0);
    fields->element_energy.assign(elements, 0);
    fields->plastic_strain.assign(has_plastic_strain(laws_) ? elements : 0, 0);
  }
  for_each_element([&](Index element, LawElement& own) {
    own.respond(modes_of(element), false);
    std::ranges::copy(own.new_state(), history_->state.begin() + element * state_stride_);
    if (fields) recover(element, own, *fields);
  });
}

/// The energy is what the stress would give back through the stiffness at rest.
void Continuum::recover(Index element, LawElement& own, Fields& fields) const {
  const ElementStrains& strains = own.strains();
  constexpr int stride = 8;
  const UnitTensor tensor = tensor_of(rest_, element);
  std::array<double, 6 * stride> stiffness{};
  for (int i = 0; i < strains.rows(); ++i) {
    for (int j = 0; j <= i; ++j)
      stiffness[i * stride + j] = conditions_.young[element] * tensor[tensor_place(strains.slot(i), strains.slot(j))];
  }
  condense(stiffness.data(), stride, 0, strains.rows());

  const Law& law = laws_.list[laws_.of_element[element]];
  const Index plastic = plastic_strain_of(law), state_count = std::ssize(law.declaration().state);
  double volume = 0;
  for (int point = 0; point < strains.points(); ++point) volume += strains.volume(point);
  for (int point = 0; point < strains.points(); ++point) {
    const Voigt<double> stress = own.stress(point);
    const double share = strains.volume(point) / volume;
    for (int k = 0; k < 6; ++k) fields.element_stress[6 * element + k] += share * stress[k];
    for (int a = 0; a < strains.unknowns() / strains.width(); ++a) {
      for (int k = 0; k < 6; ++k)
        fields.corner_stress[6 * (element * mesh_.width + a) + k] += strains.rule()[point].fit[a] * stress[k];
    }
    std::array<double, 6> elastic{};
    for (int row = 0; row < strains.rows(); ++row) elastic[row] = stress[strains.slot(row)];
    solve_condensed(stiffness.data(), stride, strains.rows(), elastic.data());
    for (int row = 0; row < strains.rows(); ++row)
      fields.element_energy[element] += strains.volume(point) * stress[strains.slot(row)] * elastic[row] / 2;
    if (plastic >= 0)
      fields.plastic_strain[element] += share * own.new_state()[point / 8 * state_count + plastic][point % 8];
  }
}

}  // namespace fempinn::detail
