#include <fempinn/io/abaqus/deck.hpp>

#include <algorithm>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/abaqus/boundaries.hpp>
#include <fempinn/io/abaqus/element_types.hpp>
#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/io/abaqus/loads.hpp>
#include <fempinn/mesh/touching/contacts.hpp>

namespace fempinn::detail {
namespace {

/// Each element gets the kind that the deck's own solver would use, or else one that stands in for it.
void choose_deck_elements(const DeckAssembly& assembly, Case& problem) {
  const Dialect dialect = assembly.outline().dialect;
  std::vector<ElementKind> kinds(problem.mesh.element_count());
  std::vector<std::string> choices;
  for (const auto& [name, elements] : assembly.solids_by_type) {
    const StressType& type = *stress_type(name);
    const ElementKind kind = type.kind(dialect);
    for (const std::int32_t element : elements) kinds[element] = kind;
    const char* remark = type.is_stand_in ? " (a stand-in)" : "";
    choices.push_back(fmt::format("{} {} to '{}'{}", elements.size(), name, name_of(kind), remark));
  }
  const bool is_uniform = std::ranges::count(kinds, kinds.front()) == std::ssize(kinds);
  problem.settings.element = is_uniform ? kinds.front() : ElementKind::listed;
  if (!is_uniform) problem.mesh.element_kinds = std::move(kinds);
  problem.notes.push_back(fmt::format("the deck is taken to be {}'s, and its elements map: {}",
                                      dialect == Dialect::abaqus ? "Abaqus" : "CalculiX", join(choices)));
}

/// A deck would say so if its bodies were tied. No deck means a node to hang or an edge to split, though, so those are
/// left to be refused.
void keep_bodies_separate(Case& problem) {
  const std::optional<Contacts> contacts = find_contacts(problem.mesh);
  if (!contacts || contacts->worst.kind >= Contact::Kind::split_edge) return;
  problem.settings.touching = Touching::separate;
  problem.notes.emplace_back("the deck's bodies touch and nothing ties them, which implies touching = separate");
}

}  // namespace

Case read_deck(const std::filesystem::path& path) {
  Deck deck(path);
  const Outline outline = outline_of(deck);
  screen(outline, DeckUse::analysis);
  const DeckStep step = step_of(outline, deck.file());
  DeckAssembly assembly(outline, deck.file());
  DeckSets sets(assembly, deck.allowance());

  Case problem;
  problem.name = path.string();
  problem.sources = deck.files();
  problem.notes = assembly.notes;
  check_markers(assembly, sets, problem.notes);

  Sections sections(deck, assembly, sets, problem.notes);
  std::vector<double> young(assembly.mesh.element_count());
  problem.poisson.resize(young.size());
  for (Index element = 0; element < std::ssize(young); ++element) {
    young[element] = sections.young(element);
    problem.poisson[element] = sections.poisson(element);
  }
  problem.young = SampleField(std::move(young));

  read_boundaries(step, assembly, sets, problem);
  read_loads(step, assembly, sets, sections, deck.allowance(), problem);
  problem.mesh = std::move(assembly.mesh);
  choose_deck_elements(assembly, problem);
  keep_bodies_separate(problem);
  return problem;
}

}  // namespace fempinn::detail
