#include <fempinn/io/abaqus/deck.hpp>

#include <algorithm>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/fem/constraints/ties.hpp>
#include <fempinn/io/abaqus/boundaries.hpp>
#include <fempinn/io/abaqus/constraints.hpp>
#include <fempinn/io/abaqus/element_types.hpp>
#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/io/abaqus/loads.hpp>
#include <fempinn/io/abaqus/plane.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/touching/contacts.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {
namespace {

/// CalculiX takes fewer points for the film of every cell but a fully integrated hexahedron.
void list_reduced_films(std::vector<ElementKind> kinds, Case& problem) {
  for (Index element = 0; element < std::ssize(kinds); ++element) {
    if (cell_of(problem.mesh, element).vertex_count() < 8) kinds[element] = ElementKind::reduced;
  }
  problem.settings.element = ElementKind::listed;
  problem.mesh.element_kinds = std::move(kinds);
}

/// Each element gets the kind that the deck's own solver would use, or else one that stands in for it.
void choose_deck_elements(const DeckAssembly& assembly, const DeckAnalysis& analysis, Case& problem) {
  const Dialect dialect = assembly.outline().dialect;
  std::vector<ElementKind> kinds(problem.mesh.element_count());
  std::vector<std::string> choices;
  for (const auto& [name, elements] : assembly.solids_by_type) {
    const ElementType& type = *element_type(name);
    const bool is_heat = analysis.unknown == Unknown::scalar;
    const ElementKind kind =
        is_heat && type.kind(dialect) != ElementKind::reduced ? ElementKind::full : type.kind(dialect);
    if (!is_heat && name.starts_with('D'))
      refuse(
          "{}: *ELEMENT of type {} only conducts heat, so the step cannot be *STATIC. A problem file (.toml) can take "
          "just the mesh of a deck",
          problem.name, name);
    if (analysis.large_deformation && name.ends_with('I') && !type.is_stand_in) {
      refuse_at(analysis.large_deformation->place, "NLGEOM is not supported with elements of type {}", name);
    }
    for (const std::int32_t element : elements) kinds[element] = kind;
    const char* remark = type.is_stand_in ? " (a stand-in)" : "";
    choices.push_back(fmt::format("{} {} to '{}'{}", elements.size(), name, name_of(kind), remark));
  }
  const bool is_uniform = std::ranges::count(kinds, kinds.front()) == std::ssize(kinds);
  problem.settings.element = is_uniform ? kinds.front() : ElementKind::listed;
  if (!is_uniform) problem.mesh.element_kinds = kinds;
  if (dialect == Dialect::calculix && analysis.has_film()) list_reduced_films(std::move(kinds), problem);
  problem.notes.push_back(fmt::format("the deck is taken to be {}'s, and its elements map: {}",
                                      dialect == Dialect::abaqus ? "Abaqus" : "CalculiX", join(choices)));
}

/// A deck would say so if its bodies were tied. No deck means a node to hang or an edge to split, though, so those are
/// left to be refused.
void keep_bodies_separate(Case& problem) {
  const std::optional<Contacts> contacts =
      find_contacts(problem.mesh, constrained_nodes(problem.mesh, problem.constraints));
  if (!contacts || contacts->worst.kind >= Contact::Kind::split_edge) return;
  problem.settings.touching = Touching::separate;
  problem.notes.emplace_back("the deck's bodies touch and nothing ties them, which implies touching = separate");
}

/// The temperatures that small-strain laws read, as the steps change them.
class DeckTemperatures {
 public:
  DeckTemperatures(const DeckAssembly& assembly, DeckSets& sets, std::span<const Card* const> initial)
      : assembly_(assembly), sets_(sets), values_(assembly.mesh.node_count()) {
    change(initial);
    initial_ = values_;
  }

  void change(std::span<const Card* const> cards) {
    if (starts_anew(cards, !initial_.empty() && values_ != initial_)) values_ = initial_;
    for (const Card* card : cards) {
      for (const DataLine& line : card->lines) {
        const Fields fields(line, 2, "a node or a set, and a temperature");
        if (fields.size() == 0) continue;
        const double value = fields.real_or_zero(1, "the temperature");
        for (const Index node : sets_.resolve(Item::node, assembly_.outline().model(), fields[0], line.place).members)
          values_[node] = value;
      }
    }
    if (!assembly_.is_plane()) return;
    const std::vector<std::int32_t> bases = slab_bases(assembly_.mesh);
    for (std::size_t node = 0; node < bases.size(); ++node) values_[node] = values_[bases[node]];
  }

  void apply(Case& problem) const {
    problem.initial_temperature = initial_;
    problem.temperature = SampleField(values_);
  }

 private:
  const DeckAssembly& assembly_;
  DeckSets& sets_;
  std::vector<double> values_, initial_;
};

/// Gives the case all that is the same in every step.
void set_model(const DeckAssembly& assembly, const DeckAnalysis& analysis, Sections& sections, Case& model) {
  model.mesh = assembly.mesh;
  if (assembly.is_plane()) set_deck_plane(assembly, analysis, sections, model);
  sections.set_materials(model);
  // One law at finite strain takes the others there.
  const auto is_small = [](const Law& law) { return law.kinematics() == Kinematics::small_strain; };
  if (analysis.large_deformation && model.laws && is_small(model.laws.list[0]))
    model.laws.list[0] = at_finite_strain(model.laws.list[0]);
  choose_deck_elements(assembly, analysis, model);
}

}  // namespace

Case read_deck(const std::filesystem::path& path) {
  Deck deck(path);
  const Outline outline = outline_of(deck);
  screen(outline, DeckUse::analysis);
  const DeckAnalysis analysis = analysis_of(outline, deck.file());
  DeckAssembly assembly(outline, deck.file());
  DeckSets sets(assembly, deck.allowance());

  Case model;
  model.name = path.string();
  model.sources = deck.files();
  std::vector<std::string>& notes = model.notes = assembly.notes;
  check_markers(assembly, sets, notes);
  Sections sections(deck, assembly, sets, analysis, notes);
  if (assembly.is_plane()) set_thickness(assembly.mesh, sections.thickness());
  DeckFreedoms freedoms(assembly, sets, analysis.unknown);
  const DeckConstraints constraints = read_constraints(assembly, sets, freedoms, analysis, deck.allowance(), notes);
  set_model(assembly, analysis, sections, model);

  DeckBoundaries boundaries(assembly, sets, freedoms, notes);
  DeckLoads loads(assembly, sets, freedoms, sections, analysis, deck.allowance(), notes);
  std::optional<DeckTemperatures> temperatures;
  if (has_thermal_strain(model)) temperatures.emplace(assembly, sets, analysis.initial_temperatures);
  boundaries.change(analysis.initial_boundaries);
  std::string total;
  const auto add_conditions = [&](const DeckStep& step, Case& own) {
    boundaries.change(step.boundaries);
    boundaries.apply(own);
    constraints.add_to(own);
    loads.change(step.loads);
    total = loads.apply(own);
    if (temperatures) temperatures->change(step.temperatures);
    if (temperatures) temperatures->apply(own);
    if (has_state(own)) own.increments = step.increments;
    prepare(own, [&](Index law) { return sections.place_of(law); });
  };
  std::vector<std::shared_ptr<const Case>> earlier;
  for (const DeckStep& step : std::span(analysis.steps).first(analysis.steps.size() - 1)) {
    deck.allowance().spend(model.mesh.nodes.size() + model.mesh.elements.size() + model.laws.fields.size(),
                           step.card->place);
    Case own = model;
    add_conditions(step, own);
    earlier.push_back(std::make_shared<const Case>(std::move(own)));
  }
  add_conditions(analysis.steps.back(), model);
  model.earlier_steps = std::move(earlier);
  if (analysis.unknown == Unknown::displacement) notes.push_back("the total load is " + total);
  keep_bodies_separate(model);
  return model;
}

}  // namespace fempinn::detail
