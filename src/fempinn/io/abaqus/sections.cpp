#include <fempinn/io/abaqus/sections.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include <fempinn/core/wording.hpp>
#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/physics/laws/st_venant_kirchhoff.hpp>

namespace fempinn::detail {

Sections::Sections(const Deck& deck, const DeckAssembly& assembly, DeckSets& sets, const DeckAnalysis& analysis,
                   std::vector<std::string>& notes)
    : assembly_(assembly),
      analysis_(analysis),
      laws_(analysis, assembly.outline().dialect),
      of_element_(assembly.mesh.element_count(), -1) {
  find_materials(deck);
  const Card* overriding = nullptr;
  for (const Scope& scope : assembly.outline().scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword != "SOLIDSECTION") continue;
      sections_.push_back(card);
      const std::int32_t entry = entry_of(scope, *card);
      for (const std::int32_t element :
           sets.resolve(Item::element, scope, card->required("ELSET"), card->place).members) {
        if (element < 0) continue;
        if (!overriding && of_element_[element] >= 0 && of_element_[element] != entry) overriding = card;
        of_element_[element] = entry;
      }
    }
  }
  if (overriding) {
    notes.push_back(overriding->place.text() +
                    ": *SOLID SECTION takes elements from an earlier one; the later holds, as in CalculiX");
  }
  const auto bare = std::ranges::find(of_element_, -1);
  if (bare != of_element_.end()) {
    refuse_at(deck.file(), "no *SOLID SECTION gives a material to element {} ({} of {} elements have none)",
              assembly.mesh.element_name(bare - of_element_.begin()), std::ranges::count(of_element_, -1),
              of_element_.size());
  }
}

void Sections::find_materials(const Deck& deck) {
  MaterialCards* latest = nullptr;
  for (const Card& card : deck.cards()) {
    if (card.keyword == "MATERIAL") {
      latest = &materials_[label_key(card.required("NAME"))].cards;
      if (latest->card) refuse_at(card.place, "*MATERIAL {} is defined twice", excerpt(card.value("NAME")));
      latest->card = &card;
    } else if (material_option(card.keyword) != MaterialOption::none) {
      if (!latest) refuse_at(card.place, "{} must follow a *MATERIAL", card.title());
      latest->options.push_back(&card);
    }
  }
  for (const Scope& scope : assembly_.outline().scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword == "ORIENTATION") orientations_[{&scope, label_key(card->value("NAME"))}] = card;
    }
  }
}

std::int32_t Sections::entry_of(const Scope& scope, const Card& section) {
  const std::string_view name = section.required("MATERIAL");
  const auto found = materials_.find(label_key(name));
  if (found == materials_.end()) {
    std::vector<std::string> names;
    names.reserve(materials_.size());
    for (const auto& [key, other] : materials_) names.push_back(label_text(other.cards.card->value("NAME")));
    refuse_at(section.place, "there is no *MATERIAL named {}; {}", excerpt(name), names_there_are(name, names));
  }
  UsedMaterial& material = found->second;
  if (!material.law) material.law = laws_.of(material.cards);
  DeckLaw own = *material.law;
  const std::vector<double> axes = own.has_axes ? axes_of(scope, section) : std::vector<double>();
  const auto [place, is_new] = entry_places_.try_emplace({&material, axes}, static_cast<std::int32_t>(entries_.size()));
  if (!is_new) return place->second;
  if (!axes.empty()) own.law = laws_.derived(own.law, "oriented", oriented);
  own.fields.insert(own.fields.end(), axes.begin(), axes.end());
  entries_.push_back({&material, std::move(own)});
  return place->second;
}

/// The material's first two axes, or nothing if the section has no orientation.
std::vector<double> Sections::axes_of(const Scope& scope, const Card& section) const {
  if (!section.find("ORIENTATION")) return {};
  const std::string name = label_key(section.required("ORIENTATION"));
  auto found = orientations_.find({&scope, name});
  if (found == orientations_.end()) found = orientations_.find({&assembly_.outline().model(), name});
  if (found == orientations_.end()) refuse_at(section.place, "there is no *ORIENTATION named {}", excerpt(name));
  const Card& card = *found->second;
  for (const CardParameter& parameter : card.parameters) {
    const std::string value = label_key(parameter.value);
    if (parameter.is("NAME") || (parameter.is("SYSTEM") && value.starts_with('R')) ||
        (parameter.is("DEFINITION") && value == "COORDINATES"))
      continue;
    refuse_at(card.place, "*ORIENTATION with {} is not supported: a section has one set of rectangular axes",
              excerpt(parameter.name + "=" + value));
  }
  if (card.lines.empty() || card.lines.size() > 2) refuse_at(card.place, "*ORIENTATION takes one or two data lines");
  const Fields points(card.lines[0], 9, "two points and at most an origin");
  const auto point = [&](std::size_t first) {
    return placed(*found->first.first, points.vector(first, "a point of *ORIENTATION"));
  };
  const Point first = point(0) - point(6), third = cross(first, point(3) - point(6));
  if (!(norm(third) > 0)) refuse_at(points.place(), "these points give *ORIENTATION no axes");
  Triad<double> axes{1 / norm(first) * first, Point{}, 1 / norm(third) * third};
  axes[1] = cross(axes[2], axes[0]);
  if (card.lines.size() == 2) {
    const Fields turn(card.lines[1], 2, "an axis and an angle");
    const std::int64_t about = turn[0].empty() ? 1 : turn.integer(0, "the axis");
    if (about < 1 || about > 3) refuse_at(turn.place(), "the axis of the further rotation must be 1, 2 or 3");
    const double angle = turn.real_or_zero(1, "the angle") * std::numbers::pi / 180;
    Point &a = axes[static_cast<int>(about % 3)], &b = axes[static_cast<int>((about + 1) % 3)];
    std::tie(a, b) = std::pair(std::cos(angle) * a + std::sin(angle) * b, std::cos(angle) * b - std::sin(angle) * a);
  }
  return {axes[0][0], axes[0][1], axes[0][2], axes[1][0], axes[1][1], axes[1][2]};
}

void Sections::change_laws(std::string_view name, Law (*make)(const Law&)) {
  const std::vector<Entry> before = entries_;  // Their formulas are keys until all are changed.
  for (Entry& entry : entries_) entry.law = {laws_.derived(entry.law.law, name, make), entry.law.fields};
}

void Sections::set_materials(Case& problem) const {
  problem.unknown = analysis_.unknown;
  if (std::ranges::all_of(entries_, [](const Entry& entry) { return entry.law.is_plain; })) {
    std::vector<double> young;
    for (const std::int32_t entry : of_element_) {
      young.push_back(entries_[entry].law.fields[0]);
      if (problem.unknown == Unknown::displacement) problem.poisson.push_back(entries_[entry].law.fields[1]);
    }
    problem.young = SampleField(std::move(young));
    if (analysis_.large_deformation) problem.material = StVenantKirchhoff{};
    return;
  }
  ElementLaws& laws = problem.laws;
  for (const Entry& entry : entries_) laws.list.push_back(entry.law.law);
  laws.of_element = of_element_;
  const Index count = laws.field_count();
  laws.fields.resize(count * of_element_.size());
  for (Index element = 0; element < std::ssize(of_element_); ++element) {
    std::ranges::copy(entries_[of_element_[element]].law.fields, laws.fields.begin() + count * element);
  }
}

double Sections::density(Index element, const Place& needed_at) {
  UsedMaterial& material = *entries_[of_element_[element]].material;
  if (!material.density) material.density = material.cards.density(needed_at);
  return *material.density;
}

double Sections::thickness() const {
  double thickness = 0;
  for (const Card* section : sections_) {
    const bool is_given = !section->lines.empty() && !Fields(section->lines[0])[0].empty();
    const double own = is_given ? Fields(section->lines[0], 1, "a thickness").real(0, "the thickness") : 1;
    if (own <= 0) refuse_at(section->lines[0].place, "the thickness must be positive, not {}", own);
    if (thickness > 0 && own != thickness)
      refuse_at(section->place, "*SOLID SECTION with another thickness than an earlier one is not supported");
    thickness = own;
  }
  return thickness;
}

void check_markers(const DeckAssembly& assembly, const DeckSets& sets, std::vector<std::string>& notes) {
  const Index count = std::ranges::count(assembly.markers, false, &Marker::is_skin);
  if (count == 0) return;
  std::set<const DeckSet*> checked;
  for (const Scope& scope : assembly.outline().scopes) {
    for (const Card* card : scope.cards) {
      const DeckSet* set = card->keyword == "SOLIDSECTION" ? sets.element_set(scope, card->value("ELSET")) : nullptr;
      if (!set || !checked.insert(set).second) continue;
      for (const std::int32_t element : set->members) {
        if (element >= 0 || assembly.markers[~element].is_skin) continue;
        refuse_at(card->place,
                  "*SOLID SECTION gives stiffness to element {}, but only solids can have any. If that element "
                  "only marks a line or a face, leave it out of {}",
                  assembly.markers[~element].id, excerpt(set->name));
      }
    }
  }
  notes.push_back(
      fmt::format("the deck has {} with no section and no volume, which only define sets", counted(count, "element")));
}

}  // namespace fempinn::detail
