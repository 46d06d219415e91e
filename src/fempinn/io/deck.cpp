#include <fempinn/io/deck.hpp>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/abaqus/boundaries.hpp>
#include <fempinn/io/abaqus/element_types.hpp>
#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/io/abaqus/loads.hpp>

namespace fempinn::detail {
namespace {

/// One element serves the whole mesh. Where types are mixed, it is the one that guards against the worst locking.
void choose_deck_element(const DeckAssembly& assembly, Case& problem) {
  ElementKind chosen = ElementKind::full;
  std::vector<std::string> counts;
  for (const auto& [type, count] : assembly.hexahedra_by_type) {
    const ElementKind kind = element_kind(type).value_or(ElementKind::full);
    if (kind != ElementKind::full && chosen != ElementKind::bbar) chosen = kind;
    counts.push_back(fmt::format("{} {}", count, type));
  }
  problem.settings.element = chosen;
  problem.notes.push_back(
      fmt::format("the deck's elements ({}) map to the element '{}'", join(counts), name_of(chosen)));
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
  choose_deck_element(assembly, problem);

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
  return problem;
}

}  // namespace fempinn::detail
