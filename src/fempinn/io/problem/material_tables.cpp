// The tables [[material]].

#include <algorithm>
#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/io/problem/tables.hpp>
#include <fempinn/physics/law_formulas.hpp>
#include <fempinn/physics/laws/anisotropic_elasticity.hpp>
#include <fempinn/physics/laws/conduction.hpp>
#include <fempinn/physics/laws/isotropic_elasticity.hpp>
#include <fempinn/physics/laws/mooney_rivlin.hpp>
#include <fempinn/physics/laws/orthotropic_elasticity.hpp>
#include <fempinn/physics/laws/plasticity.hpp>
#include <fempinn/physics/laws/yeoh.hpp>
#include <set>
#include <utility>

namespace fempinn::detail {
namespace {

bool uses_temperature(const Expression& expression) {
  return expression.uses(variable::temperature, variable::temperature + 1);
}

/// The hyperelastic material of a table that gives Young's modulus and Poisson's ratio.
std::optional<Material> model_of(const TomlValue& table) {
  const TomlValue* model = table.find("model");
  return model ? Material::named(model->text(), model->place.text()) : std::nullopt;
}

/// A law of Young's modulus and Poisson's ratio.
Law isotropic_law(const std::optional<Material>& model) {
  if (!model) return laws::IsotropicElasticity{};
  return {{model->name(), Kinematics::finite_strain, {"young", "poisson"}}, [&](LawPoint& at) -> std::vector<Symbol> {
            const Symbol young = at.fields[0], poisson = at.fields[1], mu = 1 / (2 + 2 * poisson);
            at.fields = {2 * mu * poisson / (1 - 2 * poisson), mu};
            return {young * model->law()(at)[0]};
          }};
}

/// Reads one table. A material that is isotropic and constant gets no law.
class MaterialReader {
 public:
  MaterialReader(const TomlValue& table, const Problem& problem)
      : table_(table), problem_(problem), rule_{origin_of(table), {}, 1} {}

  MaterialRule rule() && {
    if (problem_.base.unknown == Unknown::scalar) {
      read_conduction();
    } else {
      read_solid();
      read_expansion();
      refuse_unread_keys();
    }
    if (rule_.law) read_orientation();
    const auto uses_both = [](const Expression& field) {
      return uses_temperature(field) && field.uses(variable::voxel_value, variable::parameters);
    };
    if (std::ranges::any_of(rule_.fields, uses_both))
      refuse_at(table_.place, "a constant cannot depend on both the temperature and the voxel's value");
    if (std::ranges::any_of(rule_.fields, uses_temperature)) take_temperature_into_law();
    return std::move(rule_);
  }

 private:
  const TomlValue* find(std::string_view key) {
    read_.insert(key);
    return table_.find(key);
  }
  const TomlValue& at(std::string_view key) {
    read_.insert(key);
    return table_.at(key);
  }
  Expression constant(const TomlValue& value) const { return expression_of(value, problem_, Vocabulary::temperature); }
  void add_field(std::string_view key, bool is_needed = true) {
    rule_.fields.push_back(is_needed || find(key) ? constant(at(key)) : 0);
  }
  void add_three(std::string_view key, const char* names) {
    const TomlValue& list = at(key);
    if (list.items.size() != 3)
      refuse_at(list.place, "in an orthotropic material, '{}' must be three values: {}", key, names);
    for (const TomlValue& item : list.items) rule_.fields.push_back(constant(item));
  }
  /// A symmetric tensor from one value, from its diagonal, or whole.
  void add_tensor(const TomlValue& given) {
    const std::span<const TomlValue> items = given.each();
    const bool is_plane = items.size() == 2 && problem_.base.plane != Plane::none;
    if (items.size() != 1 && items.size() != 3 && items.size() != 6 && !is_plane) {
      refuse_at(given.place, "'{}' must be one value, three (xx, yy, zz) or six (then xy, yz, xz)", given.key);
    }
    for (std::size_t k = 0; k < 6; ++k)
      rule_.fields.push_back(k < items.size() ? constant(items[k]) : k < 3 ? constant(items[0]) : 0);
  }

  void read_conduction() {
    const TomlValue& given = at("conductivity");
    add_tensor(given);
    if (given.each().size() > 1 || uses_temperature(rule_.fields[0])) {
      rule_.law = laws::Conduction{};
      return;
    }
    rule_.young = rule_.fields[0];
    rule_.fields.clear();
  }

  void read_solid() {
    const TomlValue *model = table_.find("model"), *young = table_.find("young");
    std::string name = model ? canonical_name(model->text()) : "";
    std::erase_if(name, [](char letter) { return std::isalpha(static_cast<unsigned char>(letter)) == 0; });
    if (const TomlValue* energy = find("energy")) return read_energy(*energy);
    if (name == "mooneyrivlin" || name == "yeoh") {
      find("model");
      rule_.law = name == "yeoh" ? Law(laws::Yeoh{}) : Law(laws::MooneyRivlin{});
      for (const std::string& field : rule_.law->declaration().fields)
        add_field(field, field == "c10" || field == "d1");
      return;
    }
    if (const TomlValue* matrix = find("elasticity")) return read_anisotropic(*matrix);
    if (young && young->kind == TomlValue::Kind::list && (young->items.size() == 3 || table_.find("shear"))) {
      rule_.law = laws::OrthotropicElasticity{};
      add_three("young", "E1, E2 and E3");
      add_three("poisson", "nu12, nu13 and nu23");
      return add_three("shear", "G12, G13 and G23");
    }
    add_field("young");
    add_field("poisson");
    if (!rule_.fields[0].uses(0)) check_elastic_constants(rule_.fields[0]({}), 0, at("young").place.text());
    if (!rule_.fields[1].uses(0)) check_elastic_constants(1, rule_.fields[1]({}), at("poisson").place.text());
    if (find("yield_stress")) return read_plasticity();
    find("model");
    if (std::ranges::any_of(rule_.fields, uses_temperature) || table_.find("expansion")) {
      rule_.law = isotropic_law(model_of(table_));
      return;
    }
    rule_.young = rule_.fields[0];
    rule_.poisson = rule_.fields[1];
    rule_.fields.clear();
  }

  void read_anisotropic(const TomlValue& matrix) {
    const auto is_row = [](const TomlValue& row) { return row.items.size() == 6; };
    if (!is_row(matrix) || !std::ranges::all_of(matrix.items, is_row)) {
      refuse_at(matrix.place, "'elasticity' must be six rows of six values, in the order xx, yy, zz, xy, yz, xz");
    }
    rule_.law = laws::AnisotropicElasticity{};
    for (int i = 0; i < 6; ++i) {
      for (int j = i; j < 6; ++j) {
        rule_.fields.push_back(constant(matrix.items[i].items[j]));
        if (rule_.fields.back() == constant(matrix.items[j].items[i])) continue;
        refuse_at(matrix.items[j].place,
                  "'elasticity' must be symmetric, but row {0}, column {1} is not row {1}, column {0}", i + 1, j + 1);
      }
    }
  }

  void read_plasticity() {
    laws::Plasticity law;
    add_field("yield_stress");
    const TomlValue* hardening = find("hardening");
    const bool is_table = hardening && hardening->kind == TomlValue::Kind::list;
    rule_.fields.push_back(hardening && !is_table ? constant(*hardening) : 0);
    for (const Expression& value : std::span(rule_.fields).last(2)) {
      if (!value.uses(0) && value({}) < 0)
        refuse_at(at("yield_stress").place, "the yield stress and the hardening must not be negative");
    }
    const Expression& first = rule_.fields[2];
    std::array<double, 2> last{first.uses(0) ? 0 : first({}), 0};
    for (const TomlValue& row : is_table ? hardening->each() : std::span<const TomlValue>()) {
      if (row.items.size() != 2)
        refuse_at(row.place, "a row of 'hardening' must be a yield stress and its plastic strain");
      const std::array point{row.items[0].real(), row.items[1].real()};
      if (point == last) continue;
      if (point[0] < last[0] || point[1] <= last[1]) {
        refuse_at(
            row.place,
            "along 'hardening' the plastic strain must rise from 0, and the stress must not fall from 'yield_stress'");
      }
      law.curve.push_back(last = point);
    }
    rule_.law = law;
  }

  /// Makes fields of the positions and the parameters that some expressions use, and returns their variables.
  std::vector<int> add_variable_fields(std::span<const Expression> expressions, std::vector<std::string>& names,
                                       std::vector<Expression>& fields) const {
    const std::vector<std::string> known = variable_names(problem_.parameters, Vocabulary::plain);
    std::vector<int> variables;
    for (int k = 0; k < std::ssize(known); ++k) {
      if (known[k].empty() ||
          std::ranges::none_of(expressions, [k](const Expression& one) { return one.uses(k, k + 1); }))
        continue;
      variables.push_back(k);
      names.push_back(known[k]);
      fields.emplace_back(known[k], known, rule_.origin.place);
    }
    return variables;
  }

  /// The first fields of the point are those of the `variables`.
  std::vector<Symbol> symbols_at(const LawPoint& at, std::span<const int> variables) const {
    std::vector<Symbol> symbols(variable::parameters + problem_.parameters.size());
    for (std::size_t k = 0; k < variables.size(); ++k) symbols[variables[k]] = at.fields[k];
    symbols[variable::temperature] = at.temperature;
    symbols[variable::invariants] = at.invariants.i1 + 3;
    symbols[variable::invariants + 1] = at.invariants.i2 + 3;
    symbols[variable::invariants + 2] = exp(at.invariants.log_j);
    for (int k = 0; k < 9; ++k) symbols[variable::deformation + k] = at.deformation[k / 3][k % 3];
    return symbols;
  }

  void read_energy(const TomlValue& given) {
    const Expression energy = expression_of(given, problem_, Vocabulary::deformation);
    Law::Declaration declaration{energy.text(), Kinematics::finite_strain};
    const std::vector<int> variables = add_variable_fields({&energy, 1}, declaration.fields, rule_.fields);
    rule_.law = Law(declaration, [&](LawPoint& at) {
      return std::vector{energy.trace(symbols_at(at, variables), given.place.text())};
    });
  }

  /// The constants that depend on the temperature become part of the law.
  void take_temperature_into_law() {
    const Law& law = rule_.law.value();
    if (law.kinematics() == Kinematics::finite_strain)
      refuse_at(table_.place, "at large deformation no constant can depend on the temperature");
    std::vector<Expression> varying, fields;
    std::ranges::copy_if(rule_.fields, std::back_inserter(varying), uses_temperature);
    std::vector<std::string> names;
    const std::vector<int> variables = add_variable_fields(varying, names, fields);
    for (std::size_t k = 0; k < rule_.fields.size(); ++k) {
      if (uses_temperature(rule_.fields[k])) continue;
      names.push_back(law.declaration().fields[k]);
      fields.push_back(rule_.fields[k]);
    }
    rule_.law = with_fields(law, names, [&](const LawPoint& at) {
      const std::vector<Symbol> symbols = symbols_at(at, variables);
      std::vector<Symbol> values;
      values.reserve(rule_.fields.size());
      std::size_t next = variables.size();
      for (const Expression& field : rule_.fields)
        values.push_back(uses_temperature(field) ? field.trace(symbols, rule_.origin.place) : at.fields[next++]);
      return values;
    });
    rule_.fields = std::move(fields);
  }

  void read_expansion() {
    const TomlValue *given = find("expansion"), *reference = find("reference_temperature");
    if (!given) return;
    if (rule_.law.value().kinematics() != Kinematics::small_strain)
      refuse_at(given->place, "thermal strain needs a small-strain law");
    rule_.law = expanding(*rule_.law);
    add_tensor(*given);
    for (Expression& shear : std::span(rule_.fields).last(3)) {
      shear = {"2 * (" + shear.text() + ")", variable_names(problem_.parameters, Vocabulary::temperature),
               rule_.origin.place};
    }
    rule_.fields.emplace_back(reference ? reference->real() : 0);
  }

  void read_orientation() {
    const TomlValue* given = table_.find("orientation");
    if (!given) return;
    if (given->items.size() != 2)
      refuse_at(given->place,
                "'orientation' must be two vectors: the material's first axis, and one in the plane of its first two");
    rule_.law = oriented(rule_.law.value());
    for (const TomlValue& vector : given->items)
      std::ranges::copy(vector_of(vector, problem_), std::back_inserter(rule_.fields));
  }

  void refuse_unread_keys() const {
    for (const TomlValue& item : table_.items) {
      if (read_.contains(item.key)) continue;
      refuse_at(item.place, "'{}' does not go with the rest of this material{}", item.key,
                item.key == "hardening" ? ", which has no 'yield_stress'" : "");
    }
  }

  const TomlValue& table_;
  const Problem& problem_;
  MaterialRule rule_;
  std::set<std::string_view> read_{"region", "conductivity", "orientation"};
};

/// Materials that differ only in their constants need no laws. Otherwise all get one.
void settle_laws(const TomlValue& tables, Problem& problem) {
  const bool is_scalar = problem.base.unknown == Unknown::scalar;
  const auto plain_model = [&](std::size_t k) {
    return is_scalar || problem.materials[k].law ? std::nullopt : model_of(tables.each()[k]);
  };
  const auto name_of_model = [&](std::size_t k) { return plain_model(k) ? plain_model(k)->name() : ""; };
  bool needs_laws = !is_scalar && problem.base.plane == Plane::stress;
  for (std::size_t k = 0; k < problem.materials.size(); ++k)
    needs_laws = needs_laws || problem.materials[k].law || name_of_model(k) != name_of_model(0);
  if (!needs_laws && !problem.materials.empty()) problem.base.material = plain_model(0);
  for (std::size_t k = 0; k < problem.materials.size() && needs_laws; ++k) {
    MaterialRule& rule = problem.materials[k];
    if (rule.law) continue;
    rule.fields = is_scalar ? std::vector<Expression>{1, 1, 1, 0, 0, 0}
                            : std::vector<Expression>{1, std::exchange(rule.poisson, 0)};
    rule.law = is_scalar ? Law(laws::Conduction{}) : isotropic_law(plain_model(k));
  }
  problem.mark_large_deformation();
}

/// The body starts at the reference temperature, and a node keeps it unless a load gives it another.
void set_reference_temperature(const TomlValue& tables, const Mesh& mesh, Problem& problem) {
  if (problem.base.unknown == Unknown::scalar) return;
  std::vector<double>& initial = problem.base.initial_temperature;
  for (std::size_t k = 0; k < problem.materials.size(); ++k) {
    const std::optional<Law>& law = problem.materials[k].law;
    if (!law || !formulas_of(*law).uses_temperature()) continue;
    const TomlValue &table = tables.each()[k], *given = table.find("reference_temperature");
    const double reference = given ? given->real() : 0;
    if (!initial.empty() && initial[0] != reference) {
      refuse_at(table.place,
                "the 'reference_temperature' is {} here and {} in an earlier material, but all must have one",
                reference, initial[0]);
    }
    initial.assign(mesh.node_count(), reference);
  }
}

}  // namespace

bool has_law_for(const TomlValue& material, Unknown unknown) {
  if (unknown == Unknown::scalar) return material.find("conductivity") != nullptr;
  return std::ranges::any_of(std::array{"young", "elasticity", "energy", "model"},
                             [&](const char* key) { return material.find(key) != nullptr; });
}

void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem) {
  std::vector<const TomlValue*> owners(mesh.element_count());
  const TomlValue* elsewhere = nullptr;
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"region",
                      "model",
                      "young",
                      "poisson",
                      "shear",
                      "elasticity",
                      "yield_stress",
                      "hardening",
                      "energy",
                      "c10",
                      "c01",
                      "c20",
                      "c30",
                      "d1",
                      "d2",
                      "d3",
                      "orientation",
                      "expansion",
                      "reference_temperature",
                      "conductivity"});
    MaterialRule& rule = problem.materials.emplace_back(MaterialReader(table, problem).rule());
    const TomlValue* region = table.find("region");
    if (!region && elsewhere) {
      refuse_at(table.place, "this material and that of line {} both have no 'region', so elements would have two",
                elsewhere->place.line);
    }
    if (!region) {
      elsewhere = &table;
      continue;
    }
    rule.elements = selector.elements(*region);
    for (const std::int32_t element : rule.elements) {
      if (const TomlValue* earlier = std::exchange(owners[element], &table)) {
        refuse_at(region->place, "{} has two materials: this one and that of line {}", selector.element_text(element),
                  earlier->place.line);
      }
    }
  }

  std::vector<std::int32_t> bare;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (!owners[element]) bare.push_back(element);
  }
  if (!bare.empty() && !elsewhere && !problem.voxel_values.empty()) {
    refuse_at(tables.place, "{} has no material; give it one, or list it as 'void' in [image]",
              selector.element_text(bare[0]));
  }
  if (!bare.empty() && !elsewhere) {
    refuse_at(tables.place, "element {} has no material ({} of {} have none); one with no 'region' would take them",
              mesh.element_name(bare[0]), bare.size(), owners.size());
  }
  if (elsewhere && bare.size() < owners.size() && problem.voxel_values.empty()) {
    problem.base.notes.push_back(fmt::format("the material of line {} takes the {} outside every region",
                                             elsewhere->place.line, counted(std::ssize(bare), "element")));
  }
  if (elsewhere) problem.materials[elsewhere - tables.each().data()].elements = std::move(bare);
  settle_laws(tables, problem);
  set_reference_temperature(tables, mesh, problem);
}

}  // namespace fempinn::detail
