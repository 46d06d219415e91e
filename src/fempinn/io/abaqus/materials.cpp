#include <fempinn/io/abaqus/materials.hpp>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/io/abaqus/keywords.hpp>
#include <fempinn/physics/law_formulas.hpp>
#include <fempinn/physics/laws/anisotropic_elasticity.hpp>
#include <fempinn/physics/laws/conduction.hpp>
#include <fempinn/physics/laws/mooney_rivlin.hpp>
#include <fempinn/physics/laws/orthotropic_elasticity.hpp>
#include <fempinn/physics/laws/plasticity.hpp>
#include <fempinn/physics/laws/yeoh.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t constants_a_line = 8;
constexpr std::size_t most_table_rows = 1000;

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

/// The constants of an option, at each of its temperatures.
struct PropertyTable {
  struct Row {
    std::vector<double> constants;
    double temperature;
    Place place;
  };
  std::vector<Row> rows;

  bool varies() const { return rows.size() > 1; }

  /// Puts the constants in the order of a law's fields. A place of -1 stands for zero.
  PropertyTable& arrange(const std::vector<int>& places) {
    for (Row& row : rows) {
      std::vector<double> arranged;
      arranged.reserve(places.size());
      for (const int place : places) arranged.push_back(place < 0 ? 0 : row.constants[place]);
      row.constants = std::move(arranged);
    }
    return *this;
  }

  /// A table that varies is part of its law. The constants of any other are the `fields`.
  std::vector<Symbol> at(const Symbol& temperature, std::span<const Symbol> fields) const {
    std::vector<Symbol> values(fields.begin(), fields.end()), temperatures;
    for (const Row& row : rows) temperatures.emplace_back(row.temperature);
    for (std::size_t k = 0; k < values.size() && varies(); ++k) {
      std::vector<Symbol> column;
      column.reserve(rows.size());
      for (const Row& row : rows) column.emplace_back(row.constants[k]);
      values[k] = interpolate(temperature, temperatures, column);
    }
    return values;
  }
};

/// A row has `count` constants and a temperature, eight to a line.
PropertyTable rows_of(const Card& card, std::size_t count, std::string_view form,
                      std::string_view last = "the constant") {
  PropertyTable table;
  std::size_t taken = 0;
  for (const DataLine& line : card.lines) {
    if (Fields(line).size() == 0) continue;
    const Fields fields(line, std::min(count + 1 - taken, constants_a_line), form);
    if (taken == 0) table.rows.push_back({{}, 0, line.place});
    PropertyTable::Row& row = table.rows.back();
    for (std::size_t k = 0; k < constants_a_line && taken < count; ++k, ++taken) {
      const bool is_last = taken + 1 == count && count <= 2 && !fields[k].empty() && card.lines.size() == 1;
      row.constants.push_back(is_last      ? last_constant(fields, k, last)
                              : taken == 0 ? fields.real(k, "the first constant")
                                           : fields.real_or_zero(k, "a constant"));
    }
    if (taken < count) continue;
    row.temperature = fields.real_or_zero((count - 1) % constants_a_line + 1, "the temperature");
    taken = 0;
  }
  if (table.rows.empty()) refuse_at(card.place, "{} has no data line", card.title());
  if (taken > 0) refuse_at(card.lines.back().place, "{} needs {} constants, eight to a line", card.title(), count);
  if (table.rows.size() > most_table_rows)
    refuse_at(card.place, "{} has more than {} rows", card.title(), most_table_rows);
  return table;
}

PropertyTable table_of(const Card& card, std::size_t count, std::string_view form = "constants and then a temperature",
                       std::string_view last = "the constant") {
  PropertyTable table = rows_of(card, count, form, last);
  for (std::size_t k = 1; k < table.rows.size(); ++k) {
    if (table.rows[k].temperature > table.rows[k - 1].temperature) continue;
    refuse_at(table.rows[k].place, "the temperatures of {} must rise from row to row", card.title());
  }
  return table;
}

void allow_parameters(const Card& card, std::initializer_list<std::string_view> names) {
  for (const CardParameter& parameter : card.parameters) {
    const std::string value = label_key(parameter.value);
    if (parameter.is("MODULI") || (parameter.is("DEPENDENCIES") && value == "0")) continue;
    if (std::ranges::any_of(names, [&](std::string_view name) { return parameter.is(name); })) continue;
    refuse_at(card.place, "{} with {} is not supported", card.title(),
              excerpt(parameter.name + (value.empty() ? "" : "=") + value));
  }
}

/// The TYPE's first letters, as "ISO" or "ORT".
std::string symmetry_of(const Card& card, std::initializer_list<std::string_view> known) {
  const std::string type = card.find("TYPE") ? label_key(card.value("TYPE")).substr(0, 3) : "ISO";
  if (std::ranges::count(known, type) == 0)
    refuse_at(card.place, "{} with TYPE={} is not supported", card.title(), excerpt(card.value("TYPE")));
  return type;
}

/// A law before its thermal strain.
struct Behaviour {
  std::string name;  ///< It tells the formulas apart, and is empty if they hold a hardening curve.
  std::function<Law()> law;
  PropertyTable table;
  bool is_isotropic = true;
};

Behaviour elasticity_of(const Card& card) {
  allow_parameters(card, {"TYPE"});
  const std::string type = symmetry_of(card, {"ISO", "ENG", "LAM", "ORT", "ANI"});
  if (type == "ISO") {
    for (const DataLine& line : card.lines) check_modulus_is_whole(Fields(line));
    PropertyTable table =
        table_of(card, 2, "Young's modulus, Poisson's ratio and at most a temperature", "Poisson's ratio");
    for (const auto& row : table.rows) check_elastic_constants(row.constants[0], row.constants[1], row.place.text());
    return {"linear", [] { return laws::IsotropicElasticity{}; }, table};
  }
  if (type == "ENG" || type == "LAM") {
    const PropertyTable table =
        type == "ENG" ? table_of(card, 9) : table_of(card, 6).arrange({0, 1, 1, 2, -1, -1, 3, 4, 5});
    return {"orthotropic", [] { return laws::OrthotropicElasticity{}; }, table, false};
  }
  // A deck gives the upper triangle by columns, in the order 11, 22, 33, 12, 13, 23.
  constexpr std::array order{0, 1, 2, 3, 5, 4};
  std::vector<int> places;
  for (int i = 0; i < 6; ++i) {
    for (int j = i; j < 6; ++j) {
      const auto [row, column] = std::minmax(order[i], order[j]);
      places.push_back(type == "ANI" || column < 3 ? column * (column + 1) / 2 + row : row == column ? 3 + row : -1);
    }
  }
  return {"anisotropic", [] { return laws::AnisotropicElasticity{}; },
          table_of(card, type == "ANI" ? 21 : 9).arrange(places), false};
}

/// Beyond its last row the yield stress stays as it is.
void add_plasticity(const Card& card, Behaviour& behaviour) {
  allow_parameters(card, {"HARDENING"});
  if (card.find("HARDENING") && label_key(card.value("HARDENING")) != "ISOTROPIC") {
    refuse_at(card.place, "*PLASTIC with HARDENING={} is not supported: hardening is isotropic",
              excerpt(card.value("HARDENING")));
  }
  if (!behaviour.is_isotropic)
    refuse_at(card.place, "*PLASTIC is not supported with an *ELASTIC that is not isotropic");
  const std::vector rows =
      rows_of(card, 2, "a yield stress, a plastic strain and at most a temperature", "the plastic strain").rows;
  if (rows[0].constants[0] < 0 || rows[0].constants[1] != 0)
    refuse_at(rows[0].place, "*PLASTIC must start with a yield stress at no plastic strain");
  laws::Plasticity law;
  for (std::size_t k = 1; k < rows.size(); ++k) {
    const std::vector<double>&point = rows[k].constants, &before = rows[k - 1].constants;
    if (rows[k].temperature != rows[0].temperature)
      refuse_at(rows[k].place, "*PLASTIC that depends on temperature is not supported");
    if (point[0] < before[0] || point[1] <= before[1])
      refuse_at(rows[k].place, "along *PLASTIC the plastic strain must rise, and a stress that falls is not supported");
    law.curve.push_back({point[0], point[1]});
  }
  for (PropertyTable::Row& row : behaviour.table.rows)
    row.constants.insert(row.constants.end(), {rows[0].constants[0], 0});
  behaviour.name = law.curve.empty() ? "plasticity" : "";
  behaviour.law = [law] { return law; };
}

/// Where a D is zero, Abaqus leaves its term out or makes the material incompressible, and CalculiX chooses one.
Behaviour hyperelasticity_of(const Card& card, Dialect dialect) {
  allow_parameters(card, {"NEOHOOKE", "MOONEY-RIVLIN", "YEOH", "POLYNOMIAL", "REDUCEDPOLYNOMIAL", "N"});
  const bool is_reduced = card.find("NEOHOOKE") || card.find("YEOH") || card.find("REDUCEDPOLYNOMIAL");
  const std::int64_t order = card.find("YEOH") ? 3 : card.find("N") ? parse_integer(card.value("N")).value_or(0) : 1;
  if (order < 1 || order > (is_reduced ? 3 : 1))
    refuse_at(card.place, "*HYPERELASTIC with N={} is not supported", excerpt(card.value("N")));
  const auto count = static_cast<int>(order);
  PropertyTable table = table_of(card, is_reduced ? 2 * count : 3);
  if (table.varies()) refuse_at(table.rows[1].place, "*HYPERELASTIC that depends on temperature is not supported");
  const std::span compliances = std::span(table.rows[0].constants).last(count);
  if (compliances[0] <= 0 || (dialect == Dialect::calculix && std::ranges::count(compliances, 0.0) > 0)) {
    refuse_at(table.rows[0].place, "*HYPERELASTIC with a D of zero is not supported; the bulk modulus is 2 / D1");
  }
  if (count == 1)
    return {"mooney-rivlin", [] { return laws::MooneyRivlin{}; }, is_reduced ? table.arrange({0, -1, 1}) : table};
  return {"yeoh", [] { return laws::Yeoh{}; }, count == 2 ? table.arrange({0, 1, -1, 2, 3, -1}) : table};
}

/// A symmetric tensor, in the order of the strains. `whole` has the places of its six entries in a row.
PropertyTable tensor_table(const Card& card, const std::vector<int>& whole) {
  const std::string type = symmetry_of(card, {"ISO", "ORT", "ANI"});
  if (type == "ANI") return table_of(card, 6).arrange(whole);
  return type == "ISO" ? table_of(card, 1).arrange({0, 0, 0, -1, -1, -1})
                       : table_of(card, 3).arrange({0, 1, 2, -1, -1, -1});
}

Behaviour conduction_of(const Card& card, Dialect dialect) {
  allow_parameters(card, {"TYPE"});
  const PropertyTable table =
      tensor_table(card, dialect == Dialect::abaqus ? std::vector{0, 2, 5, 1, 4, 3} : std::vector{0, 1, 2, 3, 5, 4});
  for (const PropertyTable::Row& row : table.rows) {
    if (row.constants[0] < 0)
      refuse_at(row.place, "the conductivity must not be negative, but is {}", row.constants[0]);
  }
  return {"conduction", [] { return laws::Conduction{}; }, table, symmetry_of(card, {"ISO", "ORT", "ANI"}) == "ISO"};
}

struct Expansion {
  PropertyTable table;  ///< The secant coefficients, with tensor shears and not engineering ones.
  double zero = 0;
  bool is_isotropic = true;
};

Expansion expansion_of(const Card& card, Dialect dialect) {
  allow_parameters(card, {"TYPE", "ZERO"});
  const std::string type =
      dialect == Dialect::abaqus ? symmetry_of(card, {"ISO", "ORT"}) : symmetry_of(card, {"ISO", "ORT", "ANI"});
  const std::optional<double> zero = card.find("ZERO") ? parse_real(card.value("ZERO")) : 0;
  if (!zero) refuse_at(card.place, "the ZERO of *EXPANSION must be a temperature");
  return {tensor_table(card, {0, 1, 2, 3, 5, 4}), *zero, type == "ISO"};
}

/// The thermal strain counts from that at the initial temperature.
Law law_of(const Behaviour& behaviour, const std::optional<Expansion>& expansion) {
  Law own = behaviour.law();
  if (!expansion && !behaviour.table.varies()) return own;
  Law::Declaration declaration = own.declaration();
  const std::size_t count = declaration.fields.size();
  for (const char* axes : {"xx", "yy", "zz", "xy", "yz", "xz"}) {
    if (expansion) declaration.fields.push_back(std::string("expansion_") + axes);
  }
  return {declaration, [&](LawPoint& at) {
            const std::vector<Symbol> fields = at.fields;
            if (expansion) {
              const std::vector now = expansion->table.at(at.temperature, std::span(fields).subspan(count));
              const std::vector start = expansion->table.at(at.initial_temperature, std::span(fields).subspan(count));
              const double zero = expansion->table.varies() ? expansion->zero : 0;
              for (int k = 0; k < 6; ++k) {
                at.strain[k] -= (k < 3 ? 1 : 2) * (now[k] * (at.temperature - at.initial_temperature) +
                                                   (now[k] - start[k]) * (at.initial_temperature - zero));
              }
            }
            at.fields = behaviour.table.at(at.temperature, std::span(fields).first(count));
            return own(at);
          }};
}

Behaviour solid_of(const MaterialCards& material, const DeckAnalysis& analysis, Dialect dialect) {
  const std::string name = excerpt(material.card->value("NAME"));
  for (const Card* option : material.options) {
    if (material_option(option->keyword) != MaterialOption::unsupported) continue;
    refuse_at(option->place, "{} is not supported, and material {} has it", option->title(), name);
  }
  const Card *elastic = material.option("ELASTIC"), *plastic = material.option("PLASTIC"),
             *rubber = material.option("HYPERELASTIC");
  if (plastic && (analysis.large_deformation || rubber))
    refuse_at(plastic->place, "*PLASTIC is not supported at large deformation (NLGEOM)");
  if (rubber && elastic) refuse_at(rubber->place, "material {} has both *ELASTIC and *HYPERELASTIC", name);
  if (rubber && !analysis.large_deformation)
    refuse_at(rubber->place, "*HYPERELASTIC is not supported unless the first *STEP has NLGEOM");
  if (rubber) return hyperelasticity_of(*rubber, dialect);
  if (!elastic) refuse_at(material.card->place, "*MATERIAL {} has no *ELASTIC", name);
  if (analysis.large_deformation && dialect == Dialect::abaqus) {
    refuse_at(
        elastic->place,
        "*ELASTIC with NLGEOM is not supported in a deck for Abaqus, which makes it a law of the logarithmic strain. "
        "Give the material as *HYPERELASTIC");
  }
  Behaviour behaviour = elasticity_of(*elastic);
  if (behaviour.table.varies() && (analysis.initial_temperatures.empty() || analysis.large_deformation)) {
    refuse_at(behaviour.table.rows[1].place, "*ELASTIC that depends on temperature {}",
              analysis.large_deformation ? "is not supported at large deformation (NLGEOM)"
                                         : "needs *INITIAL CONDITIONS, TYPE=TEMPERATURE");
  }
  if (plastic) add_plasticity(*plastic, behaviour);
  return behaviour;
}

}  // namespace

const Card* MaterialCards::option(std::string_view keyword) const {
  const Card* found = nullptr;
  for (const Card* other : options) {
    if (other->keyword != keyword) continue;
    if (found) refuse_at(other->place, "the material already has {}", other->title());
    found = other;
  }
  return found;
}

double MaterialCards::density(const Place& needed_at) const {
  const Card* given = option("DENSITY");
  if (!given)
    refuse_at(needed_at, "this load needs a *DENSITY, and material {} has none", excerpt(card->value("NAME")));
  allow_parameters(*given, {});
  const std::vector rows = rows_of(*given, 1, "a density and at most a temperature", "the density").rows;
  if (rows.size() > 1) refuse_at(rows[1].place, "*DENSITY that depends on temperature is not supported");
  if (rows[0].constants[0] < 0)
    refuse_at(rows[0].place, "the density must not be negative, but is {}", rows[0].constants[0]);
  return rows[0].constants[0];
}

DeckLaw DeckLaws::of(const MaterialCards& material) {
  const bool is_heat = analysis_.unknown == Unknown::scalar;
  const Card *conductivity = material.option("CONDUCTIVITY"), *expanding = material.option("EXPANSION");
  if (is_heat && !conductivity)
    refuse_at(material.card->place, "*MATERIAL {} has no *CONDUCTIVITY", excerpt(material.card->value("NAME")));
  const Behaviour behaviour =
      is_heat ? conduction_of(*conductivity, dialect_) : solid_of(material, analysis_, dialect_);
  std::optional<Expansion> expansion;
  if (expanding && analysis_.changes_temperature()) {
    if (analysis_.large_deformation)
      refuse_at(expanding->place, "*EXPANSION with *TEMPERATURE is not supported at large deformation (NLGEOM)");
    expansion = expansion_of(*expanding, dialect_);
  }
  std::vector<double> fields = behaviour.table.rows[0].constants;
  if (expansion) std::ranges::copy(expansion->table.rows[0].constants, std::back_inserter(fields));
  const bool has_axes = !behaviour.is_isotropic || (expansion && !expansion->is_isotropic);
  if (behaviour.name.empty() || behaviour.table.varies() || (expansion && expansion->table.varies())) {
    return {law_of(behaviour, expansion), fields, false, has_axes};
  }
  const std::string name = behaviour.name + (expansion ? " expanding" : "");
  if (!constant_.contains(name)) constant_.emplace(name, law_of(behaviour, expansion));
  return {constant_.at(name), fields, !has_axes && (name == "linear" || name == "conduction"), has_axes};
}

const Law& DeckLaws::derived(const Law& law, std::string_view name, Law (*make)(const Law&)) {
  const std::pair<const void*, std::string_view> key{&formulas_of(law), name};
  if (!derived_.contains(key)) derived_.emplace(key, make(law));
  return derived_.at(key);
}

}  // namespace fempinn::detail
