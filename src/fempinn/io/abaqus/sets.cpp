#include <fempinn/io/abaqus/sets.hpp>

#include <fempinn/core/sorted_set.hpp>
#include <fempinn/io/model/grouped_mesh.hpp>

namespace fempinn::detail {
namespace {

const char* item_word(Item item) { return item == Item::node ? "node" : "element"; }

void give_name(Labelled& labelled, const Scope& scope, std::string_view label) {
  if (!labelled.name.empty()) return;
  labelled.alias = label_text(label);
  labelled.name = scope.instance ? scope.name + '.' + labelled.alias : labelled.alias;
}

void keep_first_flaw(Labelled& labelled, const std::string& flaw) {
  if (labelled.flaw.empty()) labelled.flaw = flaw;
}

void refuse_if_flawed(const Labelled& labelled, const Place& used_at) {
  if (labelled.flaw.empty()) return;
  if (labelled.name.empty()) refuse("{}", labelled.flaw);
  refuse_at(used_at, "{} cannot be used: {}", excerpt(labelled.name), labelled.flaw);
}

template <class Map>
[[noreturn]] void refuse_label(const Map& known, std::string_view kind, std::string_view label, const Place& place) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& [key, labelled] : known) names.push_back(labelled.name);
  refuse_at(place, "there is no {} named {}; {}", kind, excerpt(label), names_there_are(label, names));
}

void add_members(DeckSet& set, std::span<const std::int32_t> members) {
  set.members.insert(set.members.end(), members.begin(), members.end());
  set.is_tidy = false;
}

void add_set(DeckSet& set, const DeckSet& other) {
  add_members(set, other.members);
  set.had_repeats |= other.had_repeats;
  keep_first_flaw(set, other.flaw);
}

void tidy_set(DeckSet& set) {
  if (!set.is_tidy) set.had_repeats |= make_set(set.members);
  set.is_tidy = true;
}

}  // namespace

DeckSets::DeckSets(const DeckAssembly& assembly, Allowance& allowance) : assembly_(assembly), allowance_(allowance) {
  const std::vector<Scope>& scopes = assembly.outline().scopes;
  // In order, because a set takes in another as that one stands at the time.
  for (const Scope& scope : scopes) {
    for (std::size_t i = 0; i < scope.cards.size(); ++i) {
      const Card& card = *scope.cards[i];
      if (card.keyword == "NSET") read_set(Item::node, scope, card);
      if (card.keyword == "ELSET") read_set(Item::element, scope, card);
      if (card.keyword == "NODE" && card.find("NSET")) {
        add_members(open_set(Item::node, scope, card.required("NSET")), assembly.defined_by(scope, i));
      }
      if (card.keyword == "ELEMENT" && card.find("ELSET")) {
        add_members(open_set(Item::element, scope, card.required("ELSET")), assembly.defined_by(scope, i));
      }
    }
  }
  for (auto& of_item : sets_) {
    for (auto& [key, set] : of_item) tidy_set(set);
  }
  for (const Scope& scope : scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword == "SURFACE") read_surface(scope, *card);
    }
  }
}

std::string DeckSets::key_in(const Scope& scope, std::string_view label) const {
  if (!scope.instance) return assembly_.within_assembly(label_key(label));
  return label_key(scope.instance->value("NAME")) + '.' + label_key(label);
}

DeckSet& DeckSets::open_set(Item item, const Scope& scope, std::string_view label) {
  DeckSet& set = sets_[static_cast<int>(item)][key_in(scope, label)];
  give_name(set, scope, label);
  return set;
}

DeckSet DeckSets::look_up(Item item, const Scope& scope, std::string_view text, const Place& place) {
  auto& known = sets_[static_cast<int>(item)];
  const DeckAssembly::Reference one = assembly_.reference(scope, text);
  const auto named = one.scope == &scope ? known.end() : known.find(key_in(scope, text));
  if (named != known.end()) {
    allowance_.spend(named->second.members.size(), place);
    tidy_set(named->second);
    return named->second;
  }
  if (!one.scope) refuse_label(known, fmt::format("{} set", item_word(item)), text, place);

  DeckSet single;
  if (const std::optional<std::int32_t> number = assembly_.ids(item, *one.scope).find(one.id)) {
    single.members = {*number};
  } else if (one.scope->instance) {
    single.flaw = fmt::format("{}: {} has no {} {}", place.text(), excerpt(one.scope->name), item_word(item), one.id);
  } else {
    const bool has_instances = assembly_.outline().scopes.size() > 1;
    single.flaw = fmt::format("{}: there is no {} {}{}", place.text(), item_word(item), one.id,
                              has_instances ? " outside the instances; say which instance is meant" : "");
  }
  return single;
}

DeckSet DeckSets::resolve(Item item, const Scope& scope, std::string_view text, const Place& place) {
  if (text.empty()) refuse_at(place, "the {0} or {0} set is missing", item_word(item));
  DeckSet set = look_up(item, scope, text, place);
  refuse_if_flawed(set, place);
  if (set.members.empty()) refuse_at(place, "the {} set {} is empty", item_word(item), excerpt(set.name));
  return set;
}

void DeckSets::read_set(Item item, const Scope& scope, const Card& card) {
  const Scope* source = &scope;
  if (card.find("INSTANCE")) {
    source = assembly_.instance(label_key(card.required("INSTANCE")));
    if (!source) refuse_at(card.place, "there is no *INSTANCE named {}", excerpt(card.value("INSTANCE")));
  }
  DeckSet& set = open_set(item, scope, card.required(card.keyword));
  if (item == Item::node && card.find("ELSET")) {
    add_nodes_of(look_up(Item::element, *source, card.required("ELSET"), card.place), card.place, set);
  }
  set.is_unsorted |= card.find("UNSORTED") != nullptr;
  const bool generated = card.find("GENERATE") != nullptr;
  for (const DataLine& line : card.lines) {
    if (generated) {
      generate(item, *source, line, set);
      continue;
    }
    const Fields fields(line);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!fields[i].empty()) add_set(set, look_up(item, *source, fields[i], line.place));
    }
  }
}

/// A range may span gaps in the ids. The time taken goes with the ids that exist, not with its width.
void DeckSets::generate(Item item, const Scope& scope, const DataLine& line, DeckSet& set) {
  const Fields fields(line, 3, "a first id, a last one and an increment");
  if (fields.size() == 0) return;
  const std::int64_t first = fields.integer(0, "the first id"), last = fields.integer(1, "the last id");
  const std::int64_t step = fields[2].empty() ? 1 : fields.integer(2, "the increment");
  if (first < 0 || last < first || step < 1) {
    refuse_at(line.place, "GENERATE cannot count from {} to {} in steps of {}", first, last, step);
  }
  const IdTable& ids = assembly_.ids(item, scope);
  const std::span<const IdTable::Entry> existing = ids.between(first, last);
  const std::int64_t steps = (last - first) / step;
  allowance_.spend(std::min(steps, std::ssize(existing)), line.place);
  set.is_tidy = false;
  if (steps < std::ssize(existing)) {
    for (std::int64_t i = 0; i <= steps; ++i) {
      if (const std::optional<std::int32_t> number = ids.find(first + i * step)) set.members.push_back(*number);
    }
  } else {
    for (const auto& [id, number] : existing) {
      if ((id - first) % step == 0) set.members.push_back(number);
    }
  }
}

void DeckSets::add_nodes_of(const DeckSet& elements, const Place& place, DeckSet& set) {
  DeckSet nodes;
  nodes.flaw = elements.flaw;
  for (const std::int32_t element : elements.members) {
    const std::span<const std::int32_t> corners =
        element < 0 ? std::span(assembly_.markers[~element].nodes) : assembly_.mesh.nodes_of(element);
    allowance_.spend(corners.size(), place);
    add_members(nodes, corners);
  }
  make_set(nodes.members);
  add_set(set, nodes);
}

const FaceIndex& DeckSets::faces() { return faces_ ? *faces_ : faces_.emplace(assembly_.mesh); }

std::optional<OrientedFace> DeckSets::facet_under(std::int32_t marker) {
  const std::vector<std::int32_t>& nodes = assembly_.markers[~marker].nodes;
  if (!assembly_.markers[~marker].is_face) return std::nullopt;
  const bool is_triangle = nodes.size() == 3 || nodes.size() == 6;
  const Quad quad{nodes[0], nodes[1], nodes[2], nodes[is_triangle ? 2 : 3]};
  const std::span<const Face> found = faces().find(quad);
  if (found.empty()) return std::nullopt;
  return OrientedFace{found.front(), points_inward(assembly_.mesh, found.front(), quad) ? 1 : -1};
}

void DeckSets::read_surface(const Scope& scope, const Card& card) {
  DeckSurface& surface = surfaces_[key_in(scope, card.required("NAME"))];
  give_name(surface, scope, card.value("NAME"));
  const std::string type = label_key(card.value("TYPE"));
  if ((!type.empty() && type != "ELEMENT" && type != "NODE") || card.find("COMBINE") || card.find("CROP")) {
    return keep_first_flaw(surface, card.place.text() + ": only a *SURFACE of listed faces or nodes is supported");
  }
  allowance_.spend(surface.facets.size() + surface.nodes.size(), card.place);
  for (const DataLine& line : card.lines) {
    const Fields fields(line, 2, "a set or an id, and a face");
    if (fields.size() == 0) continue;
    const DeckSet set = look_up(type == "NODE" ? Item::node : Item::element, scope, fields[0], line.place);
    keep_first_flaw(surface, set.flaw);
    if (type == "NODE") {
      surface.nodes.insert(surface.nodes.end(), set.members.begin(), set.members.end());
      continue;
    }
    allowance_.spend((fields[1].empty() ? 32 : 4) * set.members.size(), line.place);
    for (const std::int32_t element : set.members) add_facets(fields, element, surface);
  }
  make_set(surface.nodes);
  surface.facets = sorted_set(std::move(surface.facets));
}

void DeckSets::add_facets(const Fields& fields, std::int32_t element, DeckSurface& surface) {
  const std::string side = label_key(fields[1]);
  if (element < 0) {
    std::optional<OrientedFace> facet = facet_under(element);
    if (facet && (side.empty() || side == "SPOS" || side == "SNEG")) {
      // A pressure on the side that the normal leaves pushes against the normal.
      facet->sense *= side.empty() ? 0 : side == "SPOS" ? -1 : 1;
      surface.facets.push_back(*facet);
    } else if (surface.flaw.empty()) {
      surface.flaw = fmt::format("{}: element {} {}", fields.place().text(), assembly_.markers[~element].id,
                                 facet ? "has only the faces SPOS and SNEG" : "does not lie on a face of a solid");
    }
  } else if (side.empty()) {
    for (Face face = element_sides * element + (assembly_.is_plane() ? 2 : 0); face < element_sides * (element + 1);
         ++face) {
      if (has_face(assembly_.mesh, face) && faces().on_boundary(face)) surface.facets.push_back({face, 1});
    }
  } else if (side.size() == 2 && side[0] == 'S' && side[1] >= '1' && side[1] <= '6') {
    surface.facets.push_back({assembly_.face(element, side[1] - '1', fields.place()), 1});
  } else {
    refuse_at(fields.place(), "a solid has at most the faces S1 to S6, but no {}", excerpt(fields[1]));
  }
}

const DeckSet* DeckSets::element_set(const Scope& scope, std::string_view label) const {
  const auto found = sets(Item::element).find(key_in(scope, label));
  return found == sets(Item::element).end() ? nullptr : &found->second;
}

bool DeckSets::has_surface(std::string_view name) const {
  return surfaces_.contains(key_in(assembly_.outline().model(), name));
}

const DeckSurface& DeckSets::surface(const Scope& scope, std::string_view name, const Place& place) {
  const auto found = surfaces_.find(key_in(scope, name));
  if (found == surfaces_.end()) refuse_label(surfaces_, "surface", name, place);
  refuse_if_flawed(found->second, place);
  return found->second;
}

}  // namespace fempinn::detail
