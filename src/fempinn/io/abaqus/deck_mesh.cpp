#include <fempinn/io/abaqus/deck_mesh.hpp>

#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/io/abaqus/sections.hpp>
#include <fempinn/io/abaqus/sets.hpp>
#include <fempinn/mesh/slab.hpp>

namespace fempinn::detail {
namespace {

/// Meshers write their groups of points, lines and faces as sets of such elements.
void add_markers(const DeckSet& set, const DeckAssembly& assembly, DeckSets& sets, Deck& deck, Group& group) {
  for (const std::int32_t element : set.members) {
    const Marker& marker = assembly.markers[~element];
    deck.allowance().spend(marker.nodes.size(), deck.file());
    group.nodes.insert(group.nodes.end(), marker.nodes.begin(), marker.nodes.end());
    if (const std::optional<OrientedFace> facet = sets.facet_under(element)) {
      group.faces.push_back(facet->face);
      append_face_nodes(assembly.mesh, facet->face, group.nodes);  // A linear marker may lie on a quadratic face.
    } else if (marker.is_face) {
      group.face_flaw = fmt::format("its element {} does not lie on a face of a solid", marker.id);
    }
  }
}

std::vector<Group> groups_of_deck(const DeckAssembly& assembly, DeckSets& sets, Deck& deck) {
  std::map<std::string, Group> by_key;
  const auto open = [&](const std::string& key, const Labelled& source) -> Group& {
    Group& group = by_key.try_emplace(key, Group{source.name, {source.alias}}).first->second;
    if (group.flaw.empty()) group.flaw = source.flaw;
    return group;
  };
  for (const auto& [key, set] : sets.sets(Item::node)) open(key, set).nodes = set.members;
  for (const auto& [key, set] : sets.sets(Item::element)) {
    Group& group = open(key, set);
    group.elements.assign(std::lower_bound(set.members.begin(), set.members.end(), 0), set.members.end());
    if (group.elements.empty()) add_markers(set, assembly, sets, deck, group);
  }
  for (const auto& [key, surface] : sets.surfaces()) {
    Group& group = open(key, surface);
    group.nodes.insert(group.nodes.end(), surface.nodes.begin(), surface.nodes.end());
    for (const OrientedFace& facet : surface.facets) group.faces.push_back(facet.face);
  }
  for (const Scope& scope : assembly.outline().scopes) {
    if (!scope.instance) continue;
    const auto [entry, is_new] = by_key.try_emplace(label_key(scope.instance->value("NAME")), Group{scope.name});
    for (std::size_t card = 0; is_new && card < scope.cards.size(); ++card) {
      if (scope.cards[card]->keyword != "ELEMENT") continue;
      const std::vector<std::int32_t>& defined = assembly.defined_by(scope, card);
      std::copy_if(defined.begin(), defined.end(), std::back_inserter(entry->second.elements),
                   [](std::int32_t element) { return element >= 0; });
    }
  }

  std::vector<Group> groups;
  for (auto& [key, group] : by_key) {
    make_set(group.nodes);
    make_set(group.faces);
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

GroupedMesh read_deck_mesh(const std::filesystem::path& path) {
  Deck deck(path);
  const Outline outline = outline_of(deck);
  screen(outline, DeckUse::mesh);
  DeckAssembly assembly(outline, deck.file());
  DeckSets sets(assembly, deck.allowance());
  std::vector<Group> groups = groups_of_deck(assembly, sets, deck);

  if (assembly.is_plane()) {
    const std::vector<std::int32_t> bases = slab_bases(assembly.mesh);
    for (Group& group : groups) {
      deck.allowance().spend(group.nodes.empty() ? 0 : bases.size() / 8, deck.file());
      add_nodes_above(bases, group.nodes);
      make_set(group.nodes);
    }
  }
  std::vector<std::string> notes = assembly.notes;
  notes.push_back(path.string() + " gives only its mesh and sets, not its element type, materials or loads");
  check_markers(assembly, sets, notes);
  return {std::move(assembly.mesh), std::move(groups), deck.files(), std::move(notes), assembly.is_plane()};
}

}  // namespace fempinn::detail
