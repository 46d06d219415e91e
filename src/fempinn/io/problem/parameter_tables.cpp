// The tables [parameters] and [[output]].
#include <fempinn/io/problem/tables.hpp>

#include <algorithm>
#include <cctype>
#include <set>

#include <fempinn/core/spelling.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/mesh/locate.hpp>

namespace fempinn::detail {
namespace {

/// The columns that a table of answers has beside the parameters and the outputs.
constexpr std::array answer_columns{"error_bound", "error_estimate", "solved"};

void check_parameter_name(const TomlValue& item) {
  const std::string& name = item.spelling;
  const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, is_in_name)) {
    refuse_at(item.place, "a parameter's name has letters, digits and '_', and starts with no digit, but this is {}",
              excerpt(name));
  }
  std::vector<std::string> taken = Expression::reserved_names();
  std::copy_n(variable_names({}, Vocabulary::results).begin(), variable::temperature, std::back_inserter(taken));
  taken.insert(taken.end(), answer_columns.begin(), answer_columns.end());
  if (std::ranges::count(taken, item.key) > 0) {
    refuse_at(item.place, "{} already has a meaning, so the parameter needs another name", excerpt(name));
  }
}

Parameter parameter_of(const TomlValue& item) {
  check_parameter_name(item);
  Parameter parameter{item.spelling};
  const bool is_table = item.kind == TomlValue::Kind::table;
  if (is_table) item.allow_keys({"range", "scale"});
  const TomlValue& range = is_table ? item.at("range") : item;
  if (range.kind != TomlValue::Kind::list || range.items.size() != 2) {
    refuse_at(
        range.place,
        "the parameter '{}' needs a range of two numbers, as [0, 10]; to fix a value, write it in the expressions",
        parameter.name);
  }
  parameter.low = range.items[0].real();
  parameter.high = range.items[1].real();
  if (parameter.low >= parameter.high || !std::isfinite(parameter.high - parameter.low)) {
    refuse_at(range.place,
              "the range of '{}' must rise, but is from {} to {}; to fix a value, write it in the expressions",
              parameter.name, parameter.low, parameter.high);
  }
  if (const TomlValue* scale = is_table ? item.find("scale") : nullptr) {
    const std::string word = canonical_name(scale->text());
    parameter.is_logarithmic = word == "log" || word == "logarithmic";
    if (!parameter.is_logarithmic && word != "linear") {
      refuse_at(scale->place, "'scale' must be linear or log, but is {}", excerpt(scale->text()));
    }
  }
  if (parameter.is_logarithmic && parameter.low <= 0) {
    refuse_at(range.place, "'{}' has a log scale, so its range must be positive", parameter.name);
  }
  return parameter;
}

/// A box that has a thickness along each axis that it names is a part of the volume, whatever surface it cuts.
bool is_solid_box(const TomlValue& where) {
  return where.kind == TomlValue::Kind::table && !where.find("in") &&
         std::ranges::all_of(where.items, [](const TomlValue& item) {
           return item.key == "tolerance" || (item.items.size() == 2 && item.items[0].scalar != item.items[1].scalar);
         });
}

void check_output_has_fields(const OutputRule& rule, const TomlValue& value, const Problem& problem) {
  const bool is_scalar = problem.base.unknown == Unknown::scalar;
  if (is_scalar && rule.value.uses(variable::displacement, variable::temperature)) {
    refuse_at(
        value.place,
        "this problem has no displacement, stress or force; its results are temperature, qx, qy, qz and heat_reaction");
  }
  if (!is_scalar && !problem.heat && rule.value.uses(variable::temperature, variable::invariants)) {
    refuse_at(value.place, "no heat is solved in this problem, so an output cannot use the temperature or a flux");
  }
}

void read_output_target(const TomlValue& table, const Mesh& mesh, Selector& selector, bool is_plane, OutputRule& rule) {
  using Reduction = OutputRule::Reduction;
  const TomlValue *at = table.find("at"), *on = table.find("on"), *reduce = table.find("reduce");
  if (at ? on || reduce : !reduce) {
    refuse_at(table.place, "an [[output]] takes either 'at', or 'reduce' and perhaps 'on'");
  }
  if (at) {
    Point wanted = at->vector(is_plane);
    if (is_plane) wanted[2] = mesh.nodes[3 * Index{mesh.elements[0]} + 2];
    const std::optional<MeshPoint> found = locate(mesh, wanted);
    if (!found)
      refuse_at(at->place, "the point {} is outside the mesh", vector_text({wanted[0], wanted[1], wanted[2]}));
    const auto nodes = mesh.nodes_of(found->element);
    rule.reduction = Reduction::at;
    rule.on.nodes.assign(nodes.begin(), nodes.end());
    rule.weights.assign(found->weights.begin(), found->weights.begin() + std::ssize(nodes));
    return;
  }
  const std::vector<std::string> names(OutputRule::reduction_names.begin(), OutputRule::reduction_names.end());
  const auto found = std::ranges::find(names, canonical_name(reduce->text()));
  if (found == names.end()) {
    refuse_at(reduce->place, "'reduce' cannot be {}; {}", excerpt(reduce->text()), suggestion(reduce->text(), names));
  }
  rule.reduction = static_cast<Reduction>(found - names.begin());
  const bool is_weighted = rule.reduction == Reduction::mean || rule.reduction == Reduction::integral;
  // A named region has a peak stress of its own, whatever lies beside it.
  const bool is_own_peak =
      on && rule.reduction != Reduction::sum && rule.value.uses(variable::stress, variable::reaction) &&
      std::ranges::none_of(on->each(), [](const TomlValue& item) { return item.kind == TomlValue::Kind::table; });
  const Selector::Kind kind = !on || !(is_weighted || is_own_peak) ? Selector::Kind::nodes
                              : is_solid_box(*on)                  ? Selector::Kind::elements
                                                                   : selector.kind_of(*on);
  rule.on = selection_of(on, kind, mesh, selector);
  std::erase_if(rule.on.nodes, [&](Index node) { return !selector.is_used(node); });
  if (rule.reduction == Reduction::integral && !rule.on.nodes.empty()) {
    refuse_at(table.place, "an integral needs faces or elements, but 'on' gives only nodes; \"sum\" adds over those");
  }
}

}  // namespace

void read_parameters_table(const TomlValue& table, Problem& problem) {
  if (table.kind != TomlValue::Kind::table) refuse_at(table.place, "'parameters' must be a table: [parameters]");
  if (table.items.size() > limits::parameters) {
    refuse_at(table.place, "there are more than {} parameters", limits::parameters);
  }
  for (const TomlValue& item : table.items) problem.parameters.push_back(parameter_of(item));
}

void read_output_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem) {
  if (tables.each().size() > limits::outputs)
    refuse_at(tables.place, "there are more than {} outputs", limits::outputs);
  std::set<std::string> taken(answer_columns.begin(), answer_columns.end());
  for (const Parameter& parameter : problem.parameters) taken.insert(canonical_name(parameter.name));
  Allowance allowance;
  allowance.earn(sizeof(double) * mesh.nodes.size());
  for (const TomlValue& table : tables.each()) {
    table.allow_keys({"name", "value", "on", "reduce", "at"});
    const TomlValue& name = table.at("name");
    const auto is_unfit = [](unsigned char letter) { return std::iscntrl(letter) != 0 || letter == '/'; };
    if (name.text().empty() || name.text() == "." || std::ranges::any_of(name.text(), is_unfit)) {
      refuse_at(name.place, "an output's name is that of a dataset too, so it cannot be {}", excerpt(name.text()));
    }
    if (!taken.insert(canonical_name(name.text())).second) {
      refuse_at(name.place, "another column of the answers is already called {}", excerpt(name.text()));
    }
    OutputRule& rule = problem.outputs.emplace_back(
        OutputRule{origin_of(table), name.text(), expression_of(table.at("value"), problem, Vocabulary::results)});
    check_output_has_fields(rule, table.at("value"), problem);
    read_output_target(table, mesh, selector, problem.base.plane != Plane::none, rule);
    allowance.spend(6 * (rule.on.nodes.size() + rule.on.faces.size() + rule.on.elements.size()), table.place);
  }
}

}  // namespace fempinn::detail
