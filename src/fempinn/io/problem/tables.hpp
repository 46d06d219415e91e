// The tables of a problem file that give its rules. Each function takes all the tables of its kind.
#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/io/problem/selector.hpp>

namespace fempinn::detail {

/// The parameters come first, since the other tables' expressions name them.
void read_parameters_table(const TomlValue& table, Problem& problem);
void read_shape_table(const TomlValue& table, Problem& problem);

void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);
void read_support_tables(const TomlValue& tables, Selector& selector, Problem& problem);
void read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);
void read_output_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Problem& problem);

/// A number, or an expression in quotes.
Expression expression_of(const TomlValue& value, const Problem& problem, bool with_results = false);
inline RuleOrigin origin_of(const TomlValue& value) { return {value.place.text(), value.place.line}; }
/// Without `where`, it is every element.
Selection selection_of(const TomlValue* where, Selector::Kind kind, const Mesh& mesh, Selector& selector);

}  // namespace fempinn::detail
