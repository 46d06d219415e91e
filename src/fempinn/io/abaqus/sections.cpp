#include <fempinn/io/abaqus/sections.hpp>

#include <algorithm>
#include <set>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/io/abaqus/keywords.hpp>

namespace fempinn::detail {
namespace {

/// The one data line of an option that does not depend on temperature or fields. Null if there is no such option.
const DataLine* constants_of(const std::vector<const Card*>& options, std::string_view keyword) {
  const DataLine* found = nullptr;
  for (const Card* card : options) {
    if (card->keyword != keyword) continue;
    if (found) refuse_at(card->place, "the material already has {}", card->title());
    for (const CardParameter& parameter : card->parameters) {
      const std::string value = label_key(parameter.value);
      if (parameter.is("TYPE") && (value == "ISO" || value == "ISOTROPIC")) continue;
      if (parameter.is("MODULI") || (parameter.is("DEPENDENCIES") && value == "0")) continue;
      refuse_at(card->place, "{} with {} is not supported: a material must be isotropic and constant", card->title(),
                excerpt(parameter.name + (value.empty() ? "" : "=") + value));
    }
    for (const DataLine& line : card->lines) {
      if (Fields(line).size() == 0) continue;
      if (found) refuse_at(line.place, "{} that depends on temperature is not supported", card->title());
      found = &line;
    }
    if (!found) refuse_at(card->place, "{} has no data line", card->title());
  }
  return found;
}

/// A temperature may follow the last constant, so "0,3" is valid, and would quietly be read as 0.
double last_constant(const Fields& fields, std::size_t last, std::string_view what) {
  const std::string_view value = fields[last], temperature = fields[last + 1];
  const double constant = fields.real(last, what);
  fields.real_or_zero(last + 1, "the temperature");
  if (fields.may_be_decimal_comma(last) && parse_real(temperature) != 0.0) {
    refuse_at(fields.place(), "'{0},{1}' is ambiguous: write {0}.{1} for {2}, or '{0}, {1}' if {1} is a temperature",
              value, temperature, what);
  }
  return constant;
}

/// "210,000, 0.3" is valid too: a modulus of 210, a ratio of 0 and a temperature.
void check_modulus_is_whole(const Fields& fields) {
  const std::string_view young = fields[0], next = fields[1];
  if (next.empty() || next.find_first_not_of('0') != std::string_view::npos) return;
  if (young.find_first_not_of("0123456789") != std::string_view::npos) return;
  const double third = fields.real_or_zero(2, "the temperature");
  if (next.size() == 1 && (third <= 0 || third >= 0.5)) return;
  refuse_at(fields.place(),
            "'{0},{1}' is ambiguous: write Young's modulus without a comma, or '{0}., 0.' if Poisson's ratio is 0",
            young, next);
}

}  // namespace

Sections::Sections(const Deck& deck, const DeckAssembly& assembly, DeckSets& sets, std::vector<std::string>& notes)
    : of_element_(assembly.mesh.element_count()) {
  find_materials(deck);
  const Card* overriding = nullptr;
  for (const Scope& scope : assembly.outline().scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword != "SOLIDSECTION") continue;
      MaterialCards& material = material_of(*card);
      for (const std::int32_t element :
           sets.resolve(Item::element, scope, card->required("ELSET"), card->place).members) {
        if (element < 0) continue;
        if (!overriding && of_element_[element] && of_element_[element] != &material) overriding = card;
        of_element_[element] = &material;
      }
    }
  }
  if (overriding) {
    notes.push_back(overriding->place.text() +
                    ": *SOLID SECTION takes elements from an earlier one; the later holds, as in CalculiX");
  }
  const auto bare = std::find(of_element_.begin(), of_element_.end(), nullptr);
  if (bare != of_element_.end()) {
    refuse_at(deck.file(), "no *SOLID SECTION gives a material to element {} ({} of {} elements have none)",
              assembly.mesh.element_name(bare - of_element_.begin()), std::count(bare, of_element_.end(), nullptr),
              of_element_.size());
  }
}

void Sections::find_materials(const Deck& deck) {
  MaterialCards* latest = nullptr;
  for (const Card& card : deck.cards()) {
    if (card.keyword == "MATERIAL") {
      latest = &materials_[label_key(card.required("NAME"))];
      if (latest->card) refuse_at(card.place, "*MATERIAL {} is defined twice", excerpt(card.value("NAME")));
      latest->card = &card;
    } else if (material_option(card.keyword) != MaterialOption::none) {
      if (!latest) refuse_at(card.place, "{} must follow a *MATERIAL", card.title());
      latest->options.push_back(&card);
    }
  }
}

Sections::MaterialCards& Sections::material_of(const Card& section) {
  const std::string_view name = section.required("MATERIAL");
  const auto found = materials_.find(label_key(name));
  if (found == materials_.end()) {
    std::vector<std::string> names;
    names.reserve(materials_.size());
    for (const auto& [key, other] : materials_) names.push_back(label_text(other.card->value("NAME")));
    refuse_at(section.place, "there is no *MATERIAL named {}; {}", excerpt(name), names_there_are(name, names));
  }
  MaterialCards& material = found->second;
  if (material.is_read) return material;

  for (const Card* option : material.options) {
    if (material_option(option->keyword) != MaterialOption::unsupported) continue;
    refuse_at(option->place, "{} is not supported: material {} must be linear elastic", option->title(), excerpt(name));
  }
  const DataLine* line = constants_of(material.options, "ELASTIC");
  if (!line) refuse_at(material.card->place, "*MATERIAL {} has no *ELASTIC", excerpt(name));
  const Fields fields(*line, 3, "Young's modulus, Poisson's ratio and at most a temperature");
  check_modulus_is_whole(fields);
  material.young = fields.real(0, "Young's modulus");
  material.poisson = fields.size() == 1 ? 0 : last_constant(fields, 1, "Poisson's ratio");
  check_elastic_constants(material.young, material.poisson, line->place.text());
  material.is_read = true;
  return material;
}

double Sections::density(Index element, const Place& needed_at) {
  MaterialCards& material = *of_element_[element];
  if (material.density) return *material.density;
  const DataLine* line = constants_of(material.options, "DENSITY");
  if (!line) {
    refuse_at(needed_at, "GRAV needs a *DENSITY, and material {} has none", excerpt(material.card->value("NAME")));
  }
  const double density = last_constant(Fields(*line, 2, "a density and at most a temperature"), 0, "the density");
  if (density < 0) refuse_at(line->place, "the density must not be negative, but is {}", density);
  material.density = density;
  return density;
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
