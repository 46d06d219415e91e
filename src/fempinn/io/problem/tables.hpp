#pragma once
// The tables of a problem file that give its rules. Each function takes all the tables of its kind.

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/io/problem/control_nodes.hpp>
#include <fempinn/io/problem/selector.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// The parameters come first, since the other tables' expressions name them.
void read_parameters_table(const TomlValue& table, Problem& problem);
void read_shape_table(const TomlValue& table, Problem& problem);
/// These read what belongs to the problem's unknown.
void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);
void read_support_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                         Problem& problem);
void read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);
void read_constraint_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                            Problem& problem);
void read_output_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);

/// Whether a [[material]] has a law for this unknown, and whether a [[support]] or a [[load]] acts on a scalar.
bool has_law_for(const TomlValue& material, Unknown unknown);
bool acts_on_scalar(const TomlValue& table, std::string_view kind);

/// A number, or an expression in quotes.
Expression expression_of(const TomlValue& value, const Problem& problem, Vocabulary vocabulary = Vocabulary::plain);
/// A list of three. In a plane problem the last may be left out.
std::array<Expression, 3> vector_of(const TomlValue& value, const Problem& problem);
/// The axes that some letters name.
std::array<bool, 3> axes_of(const TomlValue& letters);
inline RuleOrigin origin_of(const TomlValue& value) { return {value.place.text(), value.place.line}; }
/// The nodes, faces or elements that `where` selects, or every element if it is null.
Selection selection_of(const TomlValue* where, Selector::Kind kind, const Mesh& mesh, Selector& selector);

}  // namespace fempinn::detail
